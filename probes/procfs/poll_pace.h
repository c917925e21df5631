// Spares a recording that is left on for good most of its polls.
//
// A busy server has no lull, but its memory seldom moves far. Such a recording asks for polls some
// seconds apart, which is enough for a slow leak. What leads to a kill may take less than that. So
// the machine's totals are looked at each second, and a *surge* in them calls for a poll at once.

#ifndef TRACERD_PROBES_PROCFS_POLL_PACE_H_
#define TRACERD_PROBES_PROCFS_POLL_PACE_H_

#include <array>
#include <cstdint>

#include "base/clock.h"
#include "probes/data_source.h"
#include "probes/procfs/procfs.h"

namespace tracerd {

// As with config/history.pbtxt.
inline bool IsLeftOn(const RecordingSettings& settings) {
  return settings.memory && settings.memory->samples_only_while_rising;
}

// For one source's timer. In any other recording, each tick is due.
class PollPace {
 public:
  PollPace(const SourceContext& context, Procfs proc, uint64_t period_ms);

  // For Lull::Pace.
  uint64_t tick_ms() const { return tick_ms_; }
  // Call it at a tick. If a poll is due, it counts as done. A source that has used up its CPU time
  // gets none, unless it is left on: then it gets those of its period, since a history would show
  // old sizes as new.
  bool IsDue(bool has_cpu_time, uint64_t now = BootNanos());

 private:
  // The lines of meminfo that can surge.
  static constexpr std::array<std::string_view, 4> kLines = {"AnonPages", "Shmem", "SUnreclaim",
                                                             "MemAvailable"};

  const Procfs proc_;
  const Lull* const lull_;
  const uint64_t period_ms_;
  const uint64_t tick_ms_;
  uint64_t polled_at_ = 0;
  std::array<int64_t, kLines.size()> polled_sizes_{};
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_PROCFS_POLL_PACE_H_
