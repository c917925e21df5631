// Who holds each category of the machine's memory, at some moments.
//
// Anonymous memory is known exactly, from the processes' sizes. All else comes from sampled pages
// and from inventories: see owner_matching.h.

#ifndef TRACERD_ANALYSIS_MODEL_MEMORY_OWNERS_H_
#define TRACERD_ANALYSIS_MODEL_MEMORY_OWNERS_H_

#include <cstdint>
#include <vector>

#include "analysis/model/ledger.h"
#include "analysis/model/memory_owner.h"

namespace tracerd {

struct OwnerMoment {
  int64_t ts = 0;
  // Samples count up to here. At a kill they are cut by another instance, a little before or after.
  int64_t samples_ts = 0;
};

// In the order of time, whatever processes are in focus. Growth counts from `base_ts`.
std::vector<MemoryOwner> ListOwners(const TraceModel& trace, const Ledger& machine, int64_t base_ts,
                                    std::vector<OwnerMoment> moments);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_MEMORY_OWNERS_H_
