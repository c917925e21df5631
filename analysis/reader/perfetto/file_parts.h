// What the files in a trace say of their own bounds and losses.
//
// A trace is usually one file. But `cat` joins files into one trace: those of a rotated series, or
// different recordings. Each file that tracerd writes begins with its format version, and from
// there to the next is one *part*.

#ifndef TRACERD_ANALYSIS_READER_PERFETTO_FILE_PARTS_H_
#define TRACERD_ANALYSIS_READER_PERFETTO_FILE_PARTS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "protos/loss_tally.h"
#include "protos/message_view.h"

namespace tracerd {

// The time that a trace covers on all CPUs, as far as it says.
struct DeclaredBounds {
  // Given the first and the last time that anything happened at, which may be equal or zero.
  std::pair<int64_t, int64_t> Apply(int64_t first_ts, int64_t last_ts) const;

  std::optional<int64_t> start_ts;
  std::optional<int64_t> end_ts;
  // Some part is open on that side, so whatever happened there is within the bounds.
  bool is_open_at_start = false;
  bool is_open_at_end = false;
};

class FileParts {
 public:
  // `message` is a TracerdPacket.
  void AddOwn(MessageView message);
  void SetRecordingStart(int64_t ts) { parts_.back().recording_start = ts; }
  // The kernel's count for a CPU, at the start or the end of the recording.
  void SetOverruns(uint32_t cpu, bool is_start, int64_t count);

  // Each loss once.
  LossTally Losses() const;
  // By CPU.
  std::map<uint32_t, int64_t> Overruns() const;
  DeclaredBounds Bounds() const;
  std::optional<int64_t> start_of_last() const { return parts_.back().start_ts; }
  // Those whose writer did not get to finish them.
  int64_t CountUnfinished() const;

 private:
  struct OverrunCounts {
    int64_t at_start = 0;
    int64_t at_end = 0;
  };

  struct Part {
    // The same in all parts of one recording.
    std::optional<int64_t> recording_start;
    std::optional<int64_t> start_ts;
    std::optional<int64_t> end_ts;
    // Both are totals since the recording started.
    LossTally earlier_losses;
    LossTally losses;
    std::map<uint32_t, OverrunCounts> overruns;
    bool lacks_its_end = false;
  };

  // The first has what comes before any header, which is all of a trace that is not ours.
  std::vector<Part> parts_{1};
  bool has_header_ = false;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_PERFETTO_FILE_PARTS_H_
