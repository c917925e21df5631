// What all used memory is at one moment. Owners split a thing by who took its pages. Here a thing
// is whole, and samples stand in only for what no inventory lists.

#ifndef TRACERD_ANALYSIS_MEMORY_HOLDERS_HELD_THINGS_H_
#define TRACERD_ANALYSIS_MEMORY_HOLDERS_HELD_THINGS_H_

#include <map>
#include <vector>

#include "analysis/memory/account/cgroups.h"
#include "analysis/memory/owners/owners.h"

namespace tracerd {

// Each byte is in one. What nothing explains is split by cgroup, as far as their figures tell.
std::vector<MemoryOwner> ListHeldThings(const TraceModel& trace, const Window& window,
                                        const MemoryState& base, const MemoryState& now,
                                        const std::map<uint32_t, CgroupMemory>& cgroups);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_HOLDERS_HELD_THINGS_H_
