// The contents of a ring that has been moved to the disk, without what the crash has damaged.

#ifndef TRACERD_PROBES_PERSISTENT_RESCUED_RING_H_
#define TRACERD_PROBES_PERSISTENT_RESCUED_RING_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "probes/ftrace/tracefs/tracefs.h"
#include "protos/persistent_ring.pb.h"

namespace tracerd {

class JournalDecoder;

struct RescuedRecord {
  uint64_t time = 0;
  std::string_view bytes;
  bool follows_loss = false;
};

struct RescuedCpu {
  // Without the journal's markers.
  std::vector<RescuedRecord> records;
  // Set if the ring had wrapped: the time from which it has all.
  std::optional<uint64_t> wrapped_at;
  uint64_t torn_pages = 0;
  // Records that fit none of the formats.
  uint64_t misfits = 0;
};

struct RescuedEvent {
  EventName name;
  EventFormat format;
  std::string_view format_text;
};

// How the recording ended.
struct RingEnding {
  // A value of BootEnd.Kind, or zero if the ring does not tell.
  uint32_t kind = 0;
  uint64_t time = 0;
  // What the kernel panicked with.
  std::string message;

  bool is_crash() const;
};

class RescuedRing {
 public:
  // From one of a RingStore's directories.
  static Result<std::unique_ptr<RescuedRing>> Load(const std::string& directory);
  // `pages` are by CPU.
  RescuedRing(persistent::SavedBoot boot, const PageLayout& layout,
              std::map<uint32_t, std::string> pages);
  RescuedRing(const RescuedRing&) = delete;
  RescuedRing& operator=(const RescuedRing&) = delete;

  const persistent::SavedBoot& boot() const { return boot_; }
  const PageLayout& layout() const { return layout_; }
  // By ID.
  const std::map<uint32_t, RescuedEvent>& events() const { return events_; }
  const std::map<uint32_t, RescuedCpu>& cpus() const { return cpus_; }
  const std::vector<persistent::JournalEntry>& journal() const { return journal_; }
  const RingEnding& ending() const { return ending_; }

  bool is_empty() const { return last_time_ == 0; }
  // From when all CPUs have all their events. Zero if they have since the recording began.
  uint64_t start_time() const;
  // False if the formats cannot be those that the ring was written with.
  bool FitsItsFormats() const;
  // Calls visit(time, fields) for each record of that name, one CPU after the other.
  template <typename Visit>
  void ForEach(std::string_view event_name, const Visit& visit) const {
    for (const auto& [id, event] : events_) {
      if (event.name.name != event_name) continue;
      for (const RescuedRecord* record : RecordsOf(id))
        visit(record->time, RecordFields(event.format, record->bytes));
    }
  }

 private:
  class PageReader;

  std::vector<const RescuedRecord*> RecordsOf(uint32_t id) const;
  void MoveToBootClock(const JournalDecoder& decoder);
  RingEnding FindEnding(bool was_stopped) const;

  const persistent::SavedBoot boot_;
  const PageLayout layout_;
  const std::map<uint32_t, std::string> pages_;
  std::map<uint32_t, RescuedEvent> events_;
  std::map<uint32_t, RescuedCpu> cpus_;
  std::vector<persistent::JournalEntry> journal_;
  RingEnding ending_;
  bool has_own_markers_ = false;
  uint64_t started_at_ = 0;
  uint64_t last_time_ = 0;
};

// The file of a CPU's pages, within such a directory or an instance.
std::string PagesFileOf(uint32_t cpu);

}  // namespace tracerd

#endif  // TRACERD_PROBES_PERSISTENT_RESCUED_RING_H_
