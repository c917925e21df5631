#include "analysis/memory/kills/evictions.h"

#include <algorithm>

#include "analysis/memory/thresholds.h"
#include "base/container_path.h"

namespace tracerd {
namespace {

std::optional<int64_t> FindShortRoom(int64_t capacity, int64_t working_set) {
  const int64_t threshold =
      std::clamp(capacity / kPartsForAnEviction, kLeastEvictionRoom, kMostEvictionRoom);
  const int64_t room = std::max<int64_t>(capacity - working_set, 0);
  return room < threshold ? std::optional(room) : std::nullopt;
}

// The kubelet leaves the kernel's own memory out of it.
std::optional<int64_t> FindShortRoomOfMachine(const LedgerSample* poll) {
  if (poll == nullptr || !poll->is_closed() || !poll->inactive_files) return std::nullopt;
  const int64_t usage = poll->sizes[Category::kAnon] + poll->sizes[Category::kShmem] +
                        poll->sizes[Category::kPageCache];
  return FindShortRoom(poll->total, usage - *poll->inactive_files);
}

}  // namespace

uint32_t FindPodOf(const TraceModel& trace, uint32_t cgroup) {
  if (cgroup == kNone) return kNone;
  const auto path_of = [&](uint32_t id) { return trace.strings[trace.cgroups[id].path]; };
  const ContainerPath path = ContainerPath::Parse(path_of(cgroup));
  if (path.pod.empty() || path.container.empty()) return kNone;
  while (cgroup != kNone && path_of(cgroup) != path.pod) cgroup = trace.cgroups[cgroup].parent;
  return cgroup;
}

std::optional<int64_t> FindRoomAtEviction(const TraceModel& trace,
                                          const RecentPolls<LedgerSample>& machine,
                                          const Cgroups& cgroups, uint32_t cgroup, int64_t ts) {
  const uint32_t pod = FindPodOf(trace, cgroup);
  // A pod's sandbox holds next to nothing, and is also stopped when the pod has ended by itself.
  if (pod == kNone || cgroups.Before(cgroup, ts).WorkingSet().value_or(0) < kLeastFiller)
    return std::nullopt;
  for (uint32_t id = trace.cgroups[pod].parent; id != kNone; id = trace.cgroups[id].parent) {
    const CgroupPoll poll = cgroups.Before(id, ts);
    const std::optional<int64_t> working_set = poll.WorkingSet();
    if (poll[CgroupFigure::kLimit] == 0 || !working_set) continue;
    if (const auto room = FindShortRoom(poll[CgroupFigure::kLimit], *working_set)) return room;
  }
  return FindShortRoomOfMachine(machine.Before(ts));
}

}  // namespace tracerd
