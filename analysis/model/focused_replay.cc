#include "analysis/model/focused_replay.h"

#include <map>

namespace tracerd {

void ReplayMemoryInFocus(const TraceModel& trace, const HoldingHandler& on_change) {
  const Focus& focus = trace.focus;
  std::map<uint32_t, Holding> held_before;
  const auto begin = [&] {
    for (const auto& [upid, holding] : held_before) {
      const bool has_ended = trace.processes[upid].end_ts.value_or(INT64_MAX) < focus.from_ts;
      if (!has_ended) on_change(focus.from_ts, upid, holding);
    }
    held_before.clear();
  };
  ReplayMemory(trace, [&](int64_t ts, uint32_t upid, const Holding& holding) {
    if (!focus.HasProcess(upid) || ts > focus.to_ts) return;
    if (ts < focus.from_ts) {
      held_before[upid] = holding;
      return;
    }
    if (!held_before.empty()) begin();
    on_change(ts, upid, holding);
  });
  begin();
}

}  // namespace tracerd
