// The part of a trace that a report is about: some processes, and a stretch of time.
//
// The model keeps all its rows, since what a process holds depends on its past and on its kin.
// ReplayMemory tells only of what is in focus, and sql/focus_views.h hides the rest from queries.

#ifndef TRACERD_ANALYSIS_MODEL_FOCUS_H_
#define TRACERD_ANALYSIS_MODEL_FOCUS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/model/ids.h"

namespace tracerd {

// As it is made, it holds the whole trace.
struct Focus {
  bool HasProcess(uint32_t upid) const {
    return processes.empty() || (upid < processes.size() && processes[upid]);
  }
  bool HasTime(int64_t ts) const { return ts >= from_ts && ts <= to_ts; }
  bool has_start() const { return from_ts != INT64_MIN; }
  bool has_end() const { return to_ts != INT64_MAX; }

  int64_t from_ts = INT64_MIN;
  int64_t to_ts = INT64_MAX;
  // By upid. Empty for all.
  std::vector<bool> processes;
  // The names and IDs that the user chose them by. Empty if they are those that were recorded.
  std::vector<std::string> chosen;
  // If it is set, `processes` are those in it and below it.
  uint32_t cgroup = kNone;
  // The trace's own end, which `to_ts` replaces as its `end_ts`.
  int64_t recorded_end_ts = 0;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_FOCUS_H_
