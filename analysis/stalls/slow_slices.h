// Where the time went in the work that programs have marked.
//
// One thread's slices of one name are a *series*, whatever number ends each name. Of a series of
// frames, those count that took longer than the display's period. Of one that the user has chosen,
// all count. Of any other only the longest does, since nothing tells how long it ought to take.

#ifndef TRACERD_ANALYSIS_STALLS_SLOW_SLICES_H_
#define TRACERD_ANALYSIS_STALLS_SLOW_SLICES_H_

#include <optional>
#include <string>
#include <vector>

#include "analysis/stalls/stall_blame.h"

namespace tracerd {

struct SlowSeries {
  enum class Reason { kLateFrames, kChosen, kLongest };

  uint32_t utid = kNone;
  std::string thread;
  std::string name;
  Reason reason = Reason::kLongest;
  int64_t slices = 0;
  // Those that count, and their time.
  int64_t slow_slices = 0;
  int64_t dur = 0;
  TimeRange longest;
};

// As SQL has them.
inline std::string_view NameOf(SlowSeries::Reason reason) {
  constexpr std::string_view kNames[] = {"late_frames", "chosen", "longest"};
  return kNames[static_cast<size_t>(reason)];
}

// One activity within the slices that count. Running has a part for each cluster.
struct SlicePart {
  uint32_t series = 0;
  std::string thread;
  Blame blame;
  // The innermost slice that most of it was in. Empty if there is none but the series' own.
  std::string inner_slice;
  // The rest is for running, where speeds are known. The cluster's CPUs are like "0-3".
  std::string cpus;
  std::optional<bool> are_small;
  std::optional<int64_t> khz;
};

struct SlowSlices {
  // Empty if the trace does not tell. Then that of 60 Hz is taken.
  std::optional<int64_t> display_period;
  // By reason, and then with the most time first.
  std::vector<SlowSeries> series;
  // By series, and then with the most time first.
  std::vector<SlicePart> parts;
};

inline constexpr int64_t kUsualDisplayPeriod = 16'666'667;

SlowSlices FindSlowSlices(const ThreadActivities& activities);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_STALLS_SLOW_SLICES_H_
