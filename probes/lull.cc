#include "probes/lull.h"

#include <utility>

namespace tracerd {
namespace {

constexpr uint64_t kQuietForMs = 1500;

}  // namespace

bool Lull::Chore::IsDue() {
  const uint64_t now = BootNanos();
  if (lull_->is_on() && now - done_at_ < period_) return false;
  done_at_ = now;
  return true;
}

void Lull::Pace(Watch* timer, uint64_t period_ms) {
  timer->StartInStep(period_ms);
  // A slow one that was started anew at each change might never tick.
  if (period_ms > kQuietForMs) return;
  OnChange([this, timer, period_ms] {
    if (timer->started()) timer->StartInStep(is_on_ ? kPeriodMs : period_ms);
  });
}

void Lull::NoteActivity() {
  active_at_ = BootNanos();
  Set(false);
}

void Lull::BeginIfQuiet() {
  if (active_at_ == 0) active_at_ = BootNanos();
  if (BootNanos() - active_at_ > kQuietForMs * kNanosPerMilli) Set(true);
}

void Lull::Set(bool is_on) {
  if (std::exchange(is_on_, is_on) == is_on) return;
  for (const Callback& listener : listeners_) listener();
}

}  // namespace tracerd
