#include "probes/lull.h"

#include <algorithm>
#include <utility>

namespace tracerd {
namespace {

// Long enough for a new process to be named, and for two readings of meminfo by default.
constexpr uint64_t kQuietForMs = 550;
constexpr uint64_t kBusyAfterMs = 2000;

}  // namespace

bool Lull::Chore::IsDue() {
  const uint64_t now = BootNanos();
  const bool has_occasion =
      occasion_ == kWhileBusy ? lull_->is_busy() : !lull_->is_on() || lull_->active_at_ > done_at_;
  if (!has_occasion && now - done_at_ < period_) return false;
  done_at_ = now;
  return true;
}

bool Lull::is_busy() const {
  return !is_on_ && BootNanos() - ended_at_ > kBusyAfterMs * kNanosPerMilli;
}

void Lull::Pace(Watch* timer, uint64_t period_ms) {
  timer->StartInStep(period_ms);
  // A slow one that was started anew at each change might never tick.
  if (period_ms > kBusyAfterMs) return;
  OnChange([this, timer, period_ms] {
    if (timer->started()) timer->StartInStep(is_on_ ? kPeriodMs : period_ms);
  });
}

void Lull::NoteActivity(uint64_t period_ms) {
  active_at_ = BootNanos();
  held_off_until_ = std::max(held_off_until_, active_at_ + 2 * period_ms * kNanosPerMilli);
  Set(false);
}

void Lull::Review(bool is_quiet) {
  if (!is_quiet) return NoteActivity();
  if (active_at_ == 0) active_at_ = BootNanos();
  if (BootNanos() > std::max(active_at_ + kQuietForMs * kNanosPerMilli, held_off_until_)) Set(true);
}

void Lull::Set(bool is_on) {
  if (std::exchange(is_on_, is_on) == is_on) return;
  if (!is_on) ended_at_ = BootNanos();
  for (const Callback& listener : listeners_) listener();
}

}  // namespace tracerd
