// What each CPU did, for finding out whom a thread waited behind.

#ifndef TRACERD_ANALYSIS_STALLS_CPU_HISTORY_H_
#define TRACERD_ANALYSIS_STALLS_CPU_HISTORY_H_

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "analysis/model/trace_model.h"

namespace tracerd {

struct TimeRange {
  int64_t dur() const { return end - ts; }
  TimeRange Within(TimeRange other) const {
    return {std::max(ts, other.ts), std::min(end, other.end)};
  }

  int64_t ts = 0;
  int64_t end = 0;
};

// Whether only some processes' events were recorded. Nothing is then known of the others.
bool HasOnlySomeThreads(const TraceModel& trace);

// Whether it began after a recording of some threads did, which did not follow new ones. Such a
// thread shows only where it took a CPU from one of those, or gave it.
bool WasBornUnrecorded(const TraceModel& trace, uint32_t utid);

class CpuHistory {
 public:
  explicit CpuHistory(const TraceModel& trace) : trace_(trace) {}

  // Until this is called, it knows of no turns.
  void Index();

  // Calls `visit(utid, part)` for each turn on that CPU within the range. Turns whose end was lost
  // are left out.
  template <typename Visit>
  void ForEachTurn(int cpu, TimeRange range, const Visit& visit) const {
    const std::span<const uint32_t> turns = From(turns_, cpu, range.ts);
    for (const uint32_t& id : turns) {
      const SchedRow& turn = trace_.sched[id];
      if (turn.ts >= range.end) break;
      const bool lasts_to_the_end = &id == &turns.back();
      const TimeRange part =
          range.Within({turn.ts, lasts_to_the_end ? range.end : turn.ts + turn.dur});
      if (part.dur() > 0) visit(turn.utid, part);
    }
  }

  // Null before the CPU's first switch.
  const SchedRow* TurnAt(int cpu, int64_t ts) const;

  // From the first time that the CPU went idle within the range, to the end of the last.
  std::optional<TimeRange> FindIdling(int cpu, TimeRange range) const;

 private:
  // By CPU: rows of `sched`.
  using Lists = std::vector<std::vector<uint32_t>>;

  // From the last that began by `ts`, or else all.
  std::span<const uint32_t> From(const Lists& lists, int cpu, int64_t ts) const;

  const TraceModel& trace_;
  Lists turns_;
  Lists idle_turns_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_STALLS_CPU_HISTORY_H_
