#include "probes/persistent/ring_clock.h"

#include <algorithm>

#include "base/clock.h"

namespace tracerd {

void RingClock::AddReading(uint64_t ring_time, uint64_t boot_time) {
  const Reading reading{ring_time, static_cast<int64_t>(boot_time - ring_time)};
  Reading& best = readings_.try_emplace(ring_time / kNanosPerSecond, reading).first->second;
  if (reading.offset > best.offset) best = reading;
}

uint64_t RingClock::ToBootTime(uint64_t ring_time) const {
  if (readings_.empty()) return ring_time;
  auto next = readings_.lower_bound(ring_time / kNanosPerSecond);
  if (next != readings_.end() && next->second.ring_time <= ring_time) ++next;
  const Reading& before = (next == readings_.begin() ? next : std::prev(next))->second;
  int64_t offset = before.offset;
  if (next != readings_.begin() && next != readings_.end()) {
    const Reading& after = next->second;
    const double share = static_cast<double>(ring_time - before.ring_time) /
                         static_cast<double>(after.ring_time - before.ring_time);
    offset += static_cast<int64_t>(share * static_cast<double>(after.offset - before.offset));
  }
  return std::max<int64_t>(static_cast<int64_t>(ring_time) + offset, 1);
}

}  // namespace tracerd
