// Whose limit a kill was for: the machine's, or which cgroup's.
//
// The kernel's event does not say. Its stack does, where pages were sampled. Which cgroup it was
// shows in that cgroup's own count of events.

#ifndef TRACERD_ANALYSIS_MEMORY_KILLS_LIMITS_H_
#define TRACERD_ANALYSIS_MEMORY_KILLS_LIMITS_H_

#include "analysis/memory/account/cgroups.h"
#include "analysis/memory/kills/kill.h"

namespace tracerd {

// Sets the kill's scope, cgroup and sizes of limits. It reads the victim's cgroup.
void FindLimit(const TraceModel& trace, const RecentPolls<LedgerSample>& machine,
               const Cgroups& cgroups, Kill* kill);

// Whether a process in that cgroup counts towards the kill's limit. If it is not known whose limit
// it was, the victim's own cgroup is sure to.
bool IsWithinLimit(const TraceModel& trace, const Kill& kill, uint32_t upid, uint32_t cgroup);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_KILLS_LIMITS_H_
