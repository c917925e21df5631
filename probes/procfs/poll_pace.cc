#include "probes/procfs/poll_pace.h"

#include <algorithm>

namespace tracerd {
namespace {

constexpr uint64_t kTickMs = 1000;
// Ticks come a little late, and not all by as much.
constexpr uint64_t kSlackMs = kTickMs / 2;
// Half of the least rise that makes a finding. The totals of a large machine drift by more.
constexpr int64_t kLeastSurge = 16 << 20;
constexpr int64_t kSurgesInMachine = 2048;

}  // namespace

PollPace::PollPace(const SourceContext& context, Procfs proc, uint64_t period_ms)
    : proc_(std::move(proc)),
      lull_(context.lull),
      period_ms_(period_ms),
      tick_ms_(IsLeftOn(context.settings) ? std::min(period_ms, kTickMs) : period_ms) {}

bool PollPace::IsDue(bool has_cpu_time, uint64_t now) {
  if (tick_ms_ == period_ms_) return has_cpu_time;
  const std::string meminfo = proc_.Read("/proc/meminfo");
  const int64_t surge = std::max(kLeastSurge, SizeIn(meminfo, "MemTotal") / kSurgesInMachine);
  decltype(polled_sizes_) sizes;
  bool has_surged = false;
  for (size_t i = 0; i < sizes.size(); ++i) {
    sizes[i] = SizeIn(meminfo, kLines[i]);
    has_surged |= std::abs(sizes[i] - polled_sizes_[i]) >= surge;
  }
  const uint64_t until_next_tick_ms = lull_->is_on() ? Lull::kPeriodMs : tick_ms_;
  const bool can_wait =
      (now - polled_at_) / kNanosPerMilli + until_next_tick_ms < period_ms_ + kSlackMs;
  // This brings sources with one period back in step, so that their figures can be compared.
  const uint64_t period = period_ms_ * kNanosPerMilli;
  const bool is_new_period = now / period != polled_at_ / period;
  if (can_wait && !(has_surged && has_cpu_time) && !is_new_period) return false;
  polled_at_ = now;
  polled_sizes_ = sizes;
  return true;
}

}  // namespace tracerd
