// Whether the kubelet had reason to evict.
//
// It has the runtime stop an evicted pod's containers just as it does for any other pod that is to
// go, and only the API server hears why. So a stop counts only at a moment when the kubelet must
// evict: the node is below the default threshold, and has not been for long. If it has, this
// kubelet has another threshold or none. A shortage whose start was not seen may be of any age. An
// eviction at a larger threshold looks like a rollout.

#ifndef TRACERD_ANALYSIS_MEMORY_KILLS_EVICTIONS_H_
#define TRACERD_ANALYSIS_MEMORY_KILLS_EVICTIONS_H_

#include <cstdint>
#include <map>
#include <optional>

#include "analysis/memory/account/cgroups.h"

namespace tracerd {

// The ID of the pod's own cgroup, for one of its containers'. Otherwise kNone.
uint32_t FindPodOf(const TraceModel& trace, uint32_t cgroup);

class Evictions {
 public:
  struct Shortage {
    // What was left for pods.
    int64_t room = 0;
    bool is_eviction_due = false;
  };

  Evictions(const TraceModel& trace, const RecentPolls<LedgerSample>& machine,
            const Cgroups& cgroups)
      : trace_(trace), machine_(machine), cgroups_(cgroups) {}

  // These two take each poll once it is complete.
  void NotePoll(const LedgerSample& poll);
  void NotePoll(uint32_t cgroup, const CgroupPoll& poll);
  void NoteEviction(int64_t ts) { last_eviction_ts_ = ts; }

  // Empty unless the node was short at `ts` and `cgroup` is a container that could be evicted. The
  // kubelet counts what no working set has, of the machine and of the cgroup that all pods are in.
  std::optional<Shortage> FindShortage(uint32_t cgroup, int64_t ts) const;

 private:
  // A scope is a cgroup, or kNone for the machine.
  void NoteRoom(uint32_t scope, int64_t ts, std::optional<int64_t> room);
  bool IsDue(uint32_t scope, int64_t ts) const;

  const TraceModel& trace_;
  const RecentPolls<LedgerSample>& machine_;
  const Cgroups& cgroups_;
  // By scope, for those that have been seen with room. Empty while they still have it.
  std::map<uint32_t, std::optional<int64_t>> short_since_;
  int64_t last_eviction_ts_ = 0;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_KILLS_EVICTIONS_H_
