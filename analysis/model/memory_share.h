// The total memory of any set of processes over time, with shared pages counted once.
//
// A share is a process's anonymous, shared and swapped memory, less what is counted for another
// process (see memory_replay.h). So the total of a set is the running sum of its rows' `change`.

#ifndef TRACERD_ANALYSIS_MODEL_MEMORY_SHARE_H_
#define TRACERD_ANALYSIS_MODEL_MEMORY_SHARE_H_

#include <cstdint>
#include <vector>

#include "analysis/model/trace_model.h"

namespace tracerd {

struct MemoryShare {
  int64_t ts;
  uint32_t upid;
  // From `ts` on.
  int64_t size;
  // Since the process's previous row, or from zero.
  int64_t change;
};

// In the order of time. A process that ends has a last row of size zero. Rows from before its
// `exec_ts` are of an earlier program. A change is held back until it reaches 256 KiB or a 256th of
// the share, whichever is less.
std::vector<MemoryShare> ListMemoryShares(const TraceModel& trace);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_MEMORY_SHARE_H_
