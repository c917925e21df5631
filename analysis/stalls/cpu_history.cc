#include "analysis/stalls/cpu_history.h"

namespace tracerd {

bool HasOnlySomeThreads(const TraceModel& trace) {
  return trace.FindMetadataNumber("traced_pid") || !trace.FindMetadata("traced_cgroup").empty();
}

bool WasBornUnrecorded(const TraceModel& trace, uint32_t utid) {
  return trace.threads[utid].start_ts >= trace.start_ts && trace.FindMetadataNumber("traced_pid") &&
         trace.FindMetadataNumber("follows_forks").value_or(0) == 0;
}

void CpuHistory::Index() {
  if (HasOnlySomeThreads(trace_)) return;
  for (uint32_t id = 0; id < trace_.sched.size(); ++id) {
    const SchedRow& turn = trace_.sched[id];
    if (turn.cpu >= turns_.size()) {
      turns_.resize(turn.cpu + 1);
      idle_turns_.resize(turn.cpu + 1);
    }
    turns_[turn.cpu].push_back(id);
    if (turn.utid == kIdle) idle_turns_[turn.cpu].push_back(id);
  }
}

std::span<const uint32_t> CpuHistory::From(const Lists& lists, int cpu, int64_t ts) const {
  if (cpu < 0 || cpu >= std::ssize(lists)) return {};
  const std::vector<uint32_t>& list = lists[cpu];
  const auto later =
      std::ranges::upper_bound(list, ts, {}, [this](uint32_t id) { return trace_.sched[id].ts; });
  return {later == list.begin() ? later : later - 1, list.end()};
}

const SchedRow* CpuHistory::TurnAt(int cpu, int64_t ts) const {
  const std::span<const uint32_t> turns = From(turns_, cpu, ts);
  if (turns.empty() || trace_.sched[turns.front()].ts > ts) return nullptr;
  return &trace_.sched[turns.front()];
}

std::optional<TimeRange> CpuHistory::FindIdling(int cpu, TimeRange range) const {
  std::optional<TimeRange> idling;
  for (const uint32_t id : From(idle_turns_, cpu, range.ts)) {
    const SchedRow& turn = trace_.sched[id];
    if (turn.ts >= range.end) break;
    const bool lasts_to_the_end = id == turns_[cpu].back();
    if (turn.ts < range.ts || (turn.dur == kUnfinished && !lasts_to_the_end)) continue;
    const int64_t end = lasts_to_the_end ? range.end : std::min(turn.ts + turn.dur, range.end);
    idling = {idling ? idling->ts : turn.ts, end};
  }
  return idling;
}

}  // namespace tracerd
