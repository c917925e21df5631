#include "analysis/model/kill_limits.h"

#include <algorithm>
#include <map>

#include "base/clock.h"

namespace tracerd {
namespace {

using Scope = LimitedKill::Scope;

// The few counters of each cgroup that tell of its limit.
class CgroupCounters {
 public:
  explicit CgroupCounters(const TraceModel& trace) {
    std::vector<Curve*> by_track(trace.tracks.size());
    for (size_t id = 0; id < by_track.size(); ++id) {
      const TrackRow& track = trace.tracks[id];
      const std::string_view name = trace.strings[track.name];
      const bool is_wanted =
          name == "memory.limit" || name == "memory.usage" || name.starts_with("events.");
      if (track.owner.kind == Owner::Kind::kCgroup && is_wanted)
        by_track[id] = &curves_[{track.owner.id, name}];
    }
    for (const CounterRow& row : trace.counters) {
      if (by_track[row.track] == nullptr) continue;
      (*by_track[row.track])[row.ts] =
          static_cast<int64_t>(std::clamp<double>(row.value, 0, 0x1p62));
      first_ts_ = std::min(first_ts_, row.ts);
    }
  }

  bool empty() const { return curves_.empty(); }

  // A limit may have been set since the last poll, and the one after a kill comes at once.
  int64_t LimitAt(uint32_t cgroup, int64_t ts) const { return After(cgroup, "memory.limit", ts); }

  // Zero is none.
  int64_t EarlierLimit(uint32_t cgroup, int64_t ts) const {
    return Before(cgroup, "memory.limit", ts - static_cast<int64_t>(kNanosPerSecond / 10));
  }

  int64_t RoomAt(uint32_t cgroup, int64_t ts) const {
    return LimitAt(cgroup, ts) - Before(cgroup, "memory.usage", ts);
  }

  // The kernel counts, then writes its log, which can take a while, and then kills.
  bool HasRisenAround(uint32_t cgroup, std::string_view name, int64_t ts) const {
    return After(cgroup, name, ts) > Before(cgroup, name, ts - kNanosPerSecond);
  }

 private:
  // By time.
  using Curve = std::map<int64_t, int64_t>;

  int64_t Before(uint32_t cgroup, std::string_view name, int64_t ts) const {
    const auto curve = curves_.find({cgroup, name});
    if (curve == curves_.end() || curve->second.empty()) return 0;
    // One that the first poll did not see was made later, and began at zero.
    const auto next = curve->second.upper_bound(std::max(ts, first_ts_));
    return next == curve->second.begin() ? 0 : std::prev(next)->second;
  }

  // Only changes are written, so without one soon, the earlier value holds.
  int64_t After(uint32_t cgroup, std::string_view name, int64_t ts) const {
    constexpr int64_t kSoon = 5 * kNanosPerSecond;
    const auto curve = curves_.find({cgroup, name});
    if (curve == curves_.end()) return 0;
    const auto next = curve->second.upper_bound(ts);
    const bool has_next = next != curve->second.end() && next->first - ts < kSoon;
    return has_next ? next->second : Before(cgroup, name, ts);
  }

  std::map<std::pair<uint32_t, std::string_view>, Curve> curves_;
  int64_t first_ts_ = INT64_MAX;
};

class LimitFinder {
 public:
  LimitFinder(const TraceModel& trace, const Ledger& machine)
      : trace_(trace), machine_(machine), counters_(trace) {}

  LimitedKill Explain(const Kill& plain) const {
    LimitedKill kill{plain};
    kill.samples_ts = kill.ts;
    if (!machine_.samples.empty()) kill.available_size = machine_.At(kill.ts).available;
    switch (kill.killer) {
      case Kill::Killer::kOom:
        FindOomLimit(&kill);
        break;
      case Kill::Killer::kSystemdOomd:
      case Kill::Killer::kOomd:
        kill.scope = Scope::kCgroup;
        kill.cgroup = trace_.processes[kill.upid].cgroup;
        break;
      case Kill::Killer::kLowMemory:
      case Kill::Killer::kEarlyoom:
        kill.scope = Scope::kMachine;
        break;
    }
    return kill;
  }

 private:
  const OomContext* FindContext(int64_t ts) const {
    constexpr int64_t kLongestSkew = 20 * kNanosPerMilli;
    const std::vector<OomContext>& contexts = trace_.memory.oom_contexts;
    const OomContext* nearest = nullptr;
    for (auto next = std::ranges::lower_bound(contexts, ts - kLongestSkew, {}, &OomContext::ts);
         next != contexts.end() && next->ts - ts <= kLongestSkew; ++next) {
      if (nearest == nullptr || std::abs(next->ts - ts) < std::abs(nearest->ts - ts))
        nearest = &*next;
    }
    return nearest;
  }

  // Whether it had a tenth to spare before the kill, and as much after it without what the victim
  // gave back. Empty if the polls do not tell.
  std::optional<bool> HadMachineRoom(const LimitedKill& kill) const {
    if (!kill.available_size) return std::nullopt;
    const int64_t tenth = machine_.At(kill.ts).total / 10;
    if (*kill.available_size <= tenth) return false;
    const auto after = std::ranges::upper_bound(machine_.samples, kill.ts, {}, &LedgerSample::ts);
    if (after == machine_.samples.end() || !kill.anon_size) return std::nullopt;
    return after->available.value_or(0) - *kill.anon_size > tenth;
  }

  void FindOomLimit(LimitedKill* kill) const {
    // A victim is always in the cgroup whose limit was reached, or below it.
    std::vector<uint32_t> limited;
    for (uint32_t cgroup = trace_.processes[kill->upid].cgroup; cgroup != kNone;
         cgroup = trace_.cgroups[cgroup].parent) {
      if (counters_.LimitAt(cgroup, kill->ts) != 0) limited.push_back(cgroup);
    }
    const auto first_that_counted = [&](std::string_view event) {
      const auto found = std::ranges::find_if(limited, [&](uint32_t cgroup) {
        return counters_.HasRisenAround(cgroup, event, kill->ts);
      });
      return found == limited.end() ? kNone : *found;
    };
    uint32_t cgroup = first_that_counted("events.oom");

    const OomContext* const context = FindContext(kill->ts);
    if (context != nullptr) kill->samples_ts = context->ts;
    const std::optional<bool> told =
        context != nullptr ? context->is_at_cgroup_limit : std::nullopt;
    if (context != nullptr && context->is_forced) return;
    const bool are_limits_known =
        !counters_.empty() && trace_.processes[kill->upid].cgroup != kNone;
    const bool may_have_limit = !are_limits_known || !limited.empty();
    const std::optional<bool> had_room = HadMachineRoom(*kill);
    if (!told.value_or(cgroup != kNone || (had_room == true && may_have_limit))) {
      // Version 1 does not count them, so only a cgroup that was not at its limit is sure to be
      // innocent.
      const bool is_sure = told || (are_limits_known && had_room == false &&
                                    first_that_counted("events.limit") == kNone);
      if (is_sure) kill->scope = Scope::kMachine;
      if (is_sure && !machine_.samples.empty()) kill->limit_size = machine_.At(kill->ts).total;
      return;
    }

    kill->scope = Scope::kCgroup;
    if (cgroup == kNone) cgroup = first_that_counted("events.limit");
    // It was removed before the next poll.
    if (cgroup == kNone && told && !limited.empty()) {
      cgroup = std::ranges::min(limited, {},
                                [&](uint32_t each) { return counters_.RoomAt(each, kill->ts); });
    }
    if (cgroup == kNone) return;
    kill->cgroup = cgroup;
    kill->limit_size = counters_.LimitAt(cgroup, kill->ts);
    if (counters_.RoomAt(cgroup, kill->ts) < -*kill->limit_size / 20)
      kill->earlier_limit_size = counters_.EarlierLimit(cgroup, kill->ts);
  }

  const TraceModel& trace_;
  const Ledger& machine_;
  const CgroupCounters counters_;
};

}  // namespace

std::string_view NameOf(LimitedKill::Scope scope) {
  constexpr std::string_view kNames[] = {"", "machine", "cgroup"};
  return kNames[static_cast<size_t>(scope)];
}

std::vector<LimitedKill> ListLimitedKills(const TraceModel& trace, const Ledger& machine) {
  const std::vector<Kill> plain = ListKills(trace);
  std::vector<LimitedKill> kills;
  if (plain.empty()) return kills;
  const LimitFinder finder(trace, machine);
  for (const Kill& kill : plain) kills.push_back(finder.Explain(kill));
  return kills;
}

}  // namespace tracerd
