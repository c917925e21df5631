// Squares owners with what the cgroups' own figures say is charged to them.

#ifndef TRACERD_ANALYSIS_MEMORY_OWNERS_CHARGES_H_
#define TRACERD_ANALYSIS_MEMORY_OWNERS_CHARGES_H_

#include <map>
#include <vector>

#include "analysis/memory/account/cgroups.h"
#include "analysis/memory/owners/owner.h"

namespace tracerd {

// A cgroup counts some memory under another category than the machine does.
void DeductFromCharges(const MemoryOwner& owner, LedgerSample* charges);

// By cgroup: what is charged to it and not to one below it, and is none of the owners'.
using UnexplainedCharges = std::map<uint32_t, LedgerSample>;

// On the way, it gives a cgroup to each listed thing that the figures leave only one place for.
UnexplainedCharges ExplainCharges(const TraceModel& trace,
                                  const std::map<uint32_t, CgroupMemory>& cgroups,
                                  std::vector<MemoryOwner>* owners);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_OWNERS_CHARGES_H_
