// The raw markers that a persistent recording writes between the kernel's events.
//
// An entry of its journal is compressed, and cut into markers that fit any kernel's limit. They
// land in the ring of whichever CPU the writer runs on, and each ring wraps by itself. So an entry
// counts only if all its markers are found, and its checksum is right.

#ifndef TRACERD_PROBES_PERSISTENT_JOURNAL_MARKERS_H_
#define TRACERD_PROBES_PERSISTENT_JOURNAL_MARKERS_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "protos/persistent_ring.pb.h"

struct ZSTD_CCtx_s;

namespace tracerd {

inline constexpr const char* kRawMarkerFile = "trace_marker_raw";

// The first marker of a recording in that boot, and the last of one that was stopped.
std::string StartMarker(std::string_view boot_id);
std::string StopMarker(std::string_view boot_id);

class JournalEncoder {
 public:
  explicit JournalEncoder(std::string_view boot_id);

  // Each is for one write to kRawMarkerFile. It gives the entry its number and its time.
  std::vector<std::string> Encode(persistent::JournalEntry entry, uint64_t time);
  // About how many bytes those would have.
  size_t Measure(const persistent::JournalEntry& entry) { return Compress(entry).size(); }

 private:
  std::string Compress(const persistent::JournalEntry& entry);

  const uint32_t boot_tag_;
  uint32_t entries_ = 0;
  // It is kept, since entries must be written when memory has run out.
  const std::unique_ptr<ZSTD_CCtx_s, size_t (*)(ZSTD_CCtx_s*)> compressor_;
};

class JournalDecoder {
 public:
  explicit JournalDecoder(std::string_view boot_id);

  // In any order. The bytes must outlive it. Returns false for another writer's marker.
  bool Add(std::string_view marker, uint64_t ring_time);
  // The whole ones, in the order that they were written in.
  std::vector<persistent::JournalEntry> Decode() const;
  // When the first marker of one of those was written.
  uint64_t RingTimeOf(const persistent::JournalEntry& entry) const;
  bool IsStart(std::string_view marker) const { return marker.starts_with(start_); }
  bool has_stop() const { return has_stop_; }

 private:
  const uint32_t boot_tag_;
  const std::string start_;
  const std::string stop_;
  // By entry, and then by their place in it.
  std::map<uint32_t, std::map<uint16_t, std::string_view>> pieces_;
  std::map<uint32_t, uint64_t> ring_times_;
  bool has_stop_ = false;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_PERSISTENT_JOURNAL_MARKERS_H_
