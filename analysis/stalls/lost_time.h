// The stretches of a trace in which events are missing. A thread may have done anything there, so
// what began before one is known only up to its start.

#ifndef TRACERD_ANALYSIS_STALLS_LOST_TIME_H_
#define TRACERD_ANALYSIS_STALLS_LOST_TIME_H_

#include <cstdint>
#include <map>
#include <vector>

#include "analysis/model/trace_model.h"
#include "analysis/stalls/cpu_history.h"

namespace tracerd {

class LostTime {
 public:
  explicit LostTime(const TraceModel& trace);

  // Where the range meets its first loss, or else its end. It is never before its start. A negative
  // `cpu` stands for all.
  int64_t KnownUntil(TimeRange range, int cpu = -1) const;

 private:
  // By CPU, and for -1 those of all. Each list is in the order of time, and has no overlaps.
  std::map<int, std::vector<TimeRange>> stretches_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_STALLS_LOST_TIME_H_
