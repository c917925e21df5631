// Whether the kubelet had reason to evict.
//
// It has the runtime stop an evicted pod's containers just as it does for any other pod that is to
// go. Only the API server hears why. So all that tells an eviction is a node with as little left as
// the kubelet's usual thresholds allow.

#ifndef TRACERD_ANALYSIS_MEMORY_KILLS_EVICTIONS_H_
#define TRACERD_ANALYSIS_MEMORY_KILLS_EVICTIONS_H_

#include <cstdint>
#include <optional>

#include "analysis/memory/account/cgroups.h"

namespace tracerd {

// The ID of the pod's own cgroup, for one of its containers'. Otherwise kNone.
uint32_t FindPodOf(const TraceModel& trace, uint32_t cgroup);

// What was left for pods at `ts`, if that was so little that the kubelet would evict, and `cgroup`
// is a container that could be evicted. The kubelet counts what no working set has, of the machine
// and of the cgroup that all pods are in.
std::optional<int64_t> FindRoomAtEviction(const TraceModel& trace,
                                          const RecentPolls<LedgerSample>& machine,
                                          const Cgroups& cgroups, uint32_t cgroup, int64_t ts);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_KILLS_EVICTIONS_H_
