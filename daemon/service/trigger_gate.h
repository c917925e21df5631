#ifndef TRACERD_DAEMON_SERVICE_TRIGGER_GATE_H_
#define TRACERD_DAEMON_SERVICE_TRIGGER_GATE_H_

#include <deque>
#include <map>
#include <random>
#include <string>

#include "config/settings.h"

namespace tracerd {

// Holds triggers to their rate limits.
class TriggerGate {
 public:
  // Counts it, if it passes.
  bool Admits(const TriggerSettings& trigger, uint64_t now_ns);

 private:
  std::map<std::string, std::deque<uint64_t>> admitted_;
  std::minstd_rand random_{std::random_device()()};
};

}  // namespace tracerd

#endif  // TRACERD_DAEMON_SERVICE_TRIGGER_GATE_H_
