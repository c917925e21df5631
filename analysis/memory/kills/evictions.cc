#include "analysis/memory/kills/evictions.h"

#include <algorithm>

#include "analysis/memory/thresholds.h"
#include "base/container_path.h"

namespace tracerd {
namespace {

bool IsShort(std::optional<int64_t> room) { return room && *room < kEvictionRoom; }

std::optional<int64_t> FindRoom(const CgroupPoll& poll) {
  const std::optional<int64_t> working_set = poll.WorkingSet();
  if (poll[CgroupFigure::kLimit] == 0 || !working_set) return std::nullopt;
  return std::max<int64_t>(poll[CgroupFigure::kLimit] - *working_set, 0);
}

// The kubelet leaves the kernel's own memory out of it.
std::optional<int64_t> FindRoom(const LedgerSample* poll) {
  if (poll == nullptr || !poll->is_closed() || !poll->inactive_files) return std::nullopt;
  const int64_t usage = poll->sizes[Category::kAnon] + poll->sizes[Category::kShmem] +
                        poll->sizes[Category::kPageCache];
  return std::max<int64_t>(poll->total - (usage - *poll->inactive_files), 0);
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

void Evictions::NotePoll(const LedgerSample& poll) { NoteRoom(kNone, poll.ts, FindRoom(&poll)); }

void Evictions::NotePoll(uint32_t cgroup, const CgroupPoll& poll) {
  NoteRoom(cgroup, poll.ts, FindRoom(poll));
}

void Evictions::NoteRoom(uint32_t scope, int64_t ts, std::optional<int64_t> room) {
  if (!room) return;
  if (!IsShort(room)) short_since_[scope].reset();
  const auto since = short_since_.find(scope);
  if (IsShort(room) && since != short_since_.end() && !since->second) since->second = ts;
}

// For a scope that is short at `ts`.
bool Evictions::IsDue(uint32_t scope, int64_t ts) const {
  const auto since = short_since_.find(scope);
  if (since == short_since_.end()) return false;
  // Polls are noted a few seconds late.
  const int64_t start_ts = since->second.value_or(ts);
  return ts - std::max(start_ts, last_eviction_ts_) < kLongestWaitForEviction;
}

std::optional<Evictions::Shortage> Evictions::FindShortage(uint32_t cgroup, int64_t ts) const {
  const uint32_t pod = FindPodOf(trace_, cgroup);
  // A pod's sandbox holds next to nothing, and is also stopped when the pod has ended by itself.
  if (pod == kNone || cgroups_.Before(cgroup, ts).WorkingSet().value_or(0) < kLeastFiller)
    return std::nullopt;
  // The first that makes an eviction due, or else any.
  std::optional<Shortage> found;
  const auto consider = [&](uint32_t scope, std::optional<int64_t> room) {
    if (IsShort(room) && !(found && found->is_eviction_due))
      found = Shortage{*room, IsDue(scope, ts)};
  };
  for (uint32_t id = trace_.cgroups[pod].parent; id != kNone; id = trace_.cgroups[id].parent)
    consider(id, FindRoom(cgroups_.Before(id, ts)));
  consider(kNone, FindRoom(machine_.Before(ts)));
  return found;
}

}  // namespace tracerd
