// The part of a trace that a question is about: a stretch of time, some processes and a cgroup.
//
// The model keeps all its rows, since what a process holds depends on its past and on its kin. A
// window is handed to whatever reads the model.

#ifndef TRACERD_ANALYSIS_MODEL_WINDOW_H_
#define TRACERD_ANALYSIS_MODEL_WINDOW_H_

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/model/ids.h"

namespace tracerd {

// window_choice.h makes them.
struct Window {
  bool HasProcess(uint32_t upid) const {
    return processes.empty() || (upid < processes.size() && processes[upid]);
  }
  bool HasTime(int64_t ts) const { return ts >= from_ts && ts <= to_ts; }
  bool has_start() const { return from_ts != INT64_MIN; }
  bool has_end() const { return to_ts != INT64_MAX; }

  // A side that the user has left open takes in the few events outside the trace's bounds.
  int64_t from_ts = INT64_MIN;
  int64_t to_ts = INT64_MAX;
  // The same, with the trace's bounds for the open sides.
  int64_t start_ts = 0;
  int64_t end_ts = 0;
  // By upid. Empty for all.
  std::vector<bool> processes;
  // The names and IDs that the user chose them by. Empty if they are those that were recorded.
  std::vector<std::string> chosen;
  // If it is set, `processes` are those that were in it or below it at some time in the window.
  uint32_t cgroup = kNone;
  // By upid: the processes of --pid and --follow, or else `-- COMMAND` and its descendants. Empty
  // if the recording named none.
  std::vector<bool> recorded_tree;
  // The slices that the stall report explains. Empty for the slowest.
  std::string slice_pattern;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_WINDOW_H_
