#ifndef TRACERD_ANALYSIS_MODEL_PROCESS_SNAPSHOTS_H_
#define TRACERD_ANALYSIS_MODEL_PROCESS_SNAPSHOTS_H_

#include <cstdint>
#include <map>
#include <vector>

#include "analysis/model/trace_model.h"

namespace tracerd {

// What a process holds that is not in a file.
struct ProcessShare {
  // Without the pages that are counted for another process.
  int64_t anon = 0;
  int64_t swap = 0;
};

// By upid.
using ProcessSnapshot = std::map<uint32_t, ProcessShare>;

// One for the instant before each of `times`, which must not fall. A process that is older than the
// trace is taken to have had its first known size until then.
std::vector<ProcessSnapshot> SnapshotProcesses(const TraceModel& trace,
                                               const std::vector<int64_t>& times);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_PROCESS_SNAPSHOTS_H_
