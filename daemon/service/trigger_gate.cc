#include "daemon/service/trigger_gate.h"

#include "base/clock.h"

namespace tracerd {

bool TriggerGate::Admits(const TriggerSettings& trigger, uint64_t now_ns) {
  constexpr uint64_t kDay = kNanosPerSecond * 24 * 3600;
  if (std::uniform_real_distribution<double>()(random_) < trigger.skip_probability) return false;
  if (trigger.max_per_day == 0) return true;
  std::deque<uint64_t>& times = admitted_[trigger.name];
  while (!times.empty() && now_ns - times.front() >= kDay) times.pop_front();
  if (times.size() >= trigger.max_per_day) return false;
  times.push_back(now_ns);
  return true;
}

}  // namespace tracerd
