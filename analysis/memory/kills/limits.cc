#include "analysis/memory/kills/limits.h"

#include <algorithm>

#include "analysis/memory/kills/evictions.h"
#include "analysis/memory/thresholds.h"

namespace tracerd {
namespace {

using enum CgroupFigure;
using Scope = Kill::Scope;

// For a kill by the kernel.
class LimitFinder {
 public:
  LimitFinder(const TraceModel& trace, const RecentPolls<LedgerSample>& machine,
              const Cgroups& cgroups, const Kill& kill)
      : machine_(machine),
        cgroups_(cgroups),
        kill_(kill),
        has_several_nodes_(trace.FindMetadata("memory_nodes").find_first_of("-,") !=
                           std::string_view::npos) {
    // A victim is always in the cgroup whose limit was reached, or below it.
    for (uint32_t id = kill.victim.cgroup; id != kNone; id = trace.cgroups[id].parent) {
      if (LimitOf(id) != 0) limited_.push_back(id);
    }
  }

  // The best evidence comes first.
  Scope FindScope() const {
    if (kill_.cause == fact::OomStack::kSysRq) return Scope::kUnknown;
    if (kill_.cause == fact::OomStack::kCgroupLimit) return Scope::kCgroup;
    // The allocator's stack is the same where it may use only some of the machine.
    if (kill_.cause == fact::OomStack::kMachineLimit)
      return has_several_nodes_ && HadMachineRoom() == true ? Scope::kNodes : Scope::kMachine;
    if (FindFirstThatCounted(kOomEvents) != kNone) return Scope::kCgroup;
    return GuessScopeFromRoom();
  }

  uint32_t FindCgroup() const {
    for (const CgroupFigure events : {kOomEvents, kLimitEvents}) {
      if (const uint32_t cgroup = FindFirstThatCounted(events); cgroup != kNone) return cgroup;
    }
    // It was removed before the next poll.
    if (kill_.cause != fact::OomStack::kCgroupLimit || limited_.empty()) return kNone;
    return std::ranges::min(limited_, {}, [this](uint32_t cgroup) { return RoomIn(cgroup); });
  }

  // A limit may have been set since the last poll, and the one after a kill comes at once.
  int64_t LimitOf(uint32_t cgroup) const { return cgroups_.After(cgroup, kill_.ts)[kLimit]; }
  int64_t RoomIn(uint32_t cgroup) const {
    return LimitOf(cgroup) - cgroups_.Before(cgroup, kill_.ts)[kUsage];
  }

 private:
  // The kernel counts, then writes its log, which can take a while, and then kills.
  uint32_t FindFirstThatCounted(CgroupFigure events) const {
    const auto found = std::ranges::find_if(limited_, [&](uint32_t cgroup) {
      return cgroups_.After(cgroup, kill_.ts)[events] >
             cgroups_.Before(cgroup, kill_.ts - kSecond)[events];
    });
    return found == limited_.end() ? kNone : *found;
  }

  Scope GuessScopeFromRoom() const {
    const std::optional<bool> had_room = HadMachineRoom();
    if (!had_room) return Scope::kUnknown;
    const bool are_limits_known = cgroups_.first_poll_ts() && kill_.victim.cgroup != kNone;
    const Scope without_limits = has_several_nodes_ ? Scope::kNodes : Scope::kUnknown;
    if (*had_room) return are_limits_known && limited_.empty() ? without_limits : Scope::kCgroup;
    // Version 1 does not count kills, so only a cgroup that was not at its limit is innocent.
    return are_limits_known && FindFirstThatCounted(kLimitEvents) == kNone ? Scope::kMachine
                                                                           : Scope::kUnknown;
  }

  // Whether it had a tenth to spare before the kill, and as much after it without what the victim
  // gave back. Empty if the polls do not tell.
  std::optional<bool> HadMachineRoom() const {
    if (!kill_.available_size) return std::nullopt;
    const int64_t tenth = machine_.At(kill_.ts)->total / 10;
    if (*kill_.available_size <= tenth) return false;
    const LedgerSample* const after = machine_.After(kill_.ts);
    if (after == nullptr || !kill_.mark.anon_size) return std::nullopt;
    return after->available.value_or(0) - *kill_.mark.anon_size > tenth;
  }

  const RecentPolls<LedgerSample>& machine_;
  const Cgroups& cgroups_;
  const Kill& kill_;
  const bool has_several_nodes_;
  // From the victim's own outwards.
  std::vector<uint32_t> limited_;
};

}  // namespace

void FindLimit(const TraceModel& trace, const RecentPolls<LedgerSample>& machine,
               const Cgroups& cgroups, Kill* kill) {
  const LedgerSample* const poll = machine.At(kill->ts);
  const bool has_ledger = poll != nullptr && poll->is_closed();
  if (has_ledger) kill->available_size = poll->available;
  kill->victims_poll = cgroups.Before(kill->victim.cgroup, kill->ts);
  const Killer killer = kill->mark.killer;
  if (killer == Killer::kKubelet) {
    kill->scope = Scope::kCgroup;
    kill->cgroup = FindPodOf(trace, kill->victim.cgroup);
    return;
  }
  if (killer != Killer::kOom) {
    const bool watches_cgroups = killer == Killer::kSystemdOomd || killer == Killer::kOomd;
    kill->scope = watches_cgroups ? Scope::kCgroup : Scope::kMachine;
    if (watches_cgroups) kill->cgroup = kill->victim.cgroup;
    return;
  }

  const LimitFinder finder(trace, machine, cgroups, *kill);
  kill->scope = finder.FindScope();
  if (kill->scope == Scope::kMachine && has_ledger) kill->limit_size = poll->total;
  if (kill->scope == Scope::kCgroup) kill->cgroup = finder.FindCgroup();
  if (kill->cgroup == kNone) return;
  kill->limit_size = finder.LimitOf(kill->cgroup);
  kill->kernel_size = cgroups.Before(kill->cgroup, kill->ts)[kKernel];
  const int64_t earlier_limit = cgroups.Before(kill->cgroup, kill->ts - kSecond / 10)[kLimit];
  // The last poll may be older than the victim's growth.
  const int64_t victims_room = *kill->limit_size - kill->mark.anon_size.value_or(0);
  const int64_t room =
      std::min(finder.RoomIn(kill->cgroup), earlier_limit != *kill->limit_size ? victims_room : 0);
  if (room < -*kill->limit_size / 20) kill->earlier_limit_size = earlier_limit;
}

bool IsWithinLimit(const TraceModel& trace, const Kill& kill, uint32_t upid, uint32_t cgroup) {
  if (kill.scope != Scope::kCgroup) return true;
  const uint32_t top = kill.cgroup != kNone ? kill.cgroup : kill.victim.cgroup;
  // A victim last seen in the root has moved since, and its neighbours are not known.
  const bool is_known =
      kill.cgroup != kNone || (top != kNone && trace.cgroups[top].parent != kNone);
  return is_known ? trace.IsInCgroup(cgroup, top) : upid == kill.mark.upid;
}

}  // namespace tracerd
