// What filled the memory at a kill.

#ifndef TRACERD_ANALYSIS_MEMORY_KILLS_FILLERS_H_
#define TRACERD_ANALYSIS_MEMORY_KILLS_FILLERS_H_

#include <vector>

#include "analysis/memory/account/cgroups.h"
#include "analysis/memory/kills/kill.h"
#include "analysis/memory/owners/memory_state.h"

namespace tracerd {

// The cgroup's own figures have what is older than the samples. They are polled, so only what is
// there both before and after the kill is sure.
LedgerSample MeasureLastingCharges(const Cgroups& cgroups, const Kill& kill);

// The largest first. None is from outside the cgroup that the kill was for, and many small
// processes of one program are one filler. `state` and `owners` are of the kill's moment.
std::vector<MemoryOwner> ListFillers(const TraceModel& trace, const Kill& kill,
                                     const LedgerSample& charges, const MemoryState& state,
                                     std::vector<MemoryOwner> owners);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_KILLS_FILLERS_H_
