// What the probes on a process's allocator cost it, and whether that is too much. Pure.

#ifndef TRACERD_PROBES_STACKS_PROBE_BUDGET_H_
#define TRACERD_PROBES_STACKS_PROBE_BUDGET_H_

#include <algorithm>
#include <cstdint>
#include <utility>

#include "base/clock.h"
#include "probes/bpf/messages.h"

namespace tracerd {

class ProbeBudget {
 public:
  // A budget of 100% has no end, however many threads pay.
  ProbeBudget(uint32_t percent, uint64_t nanos_per_probe, uint64_t now)
      : percent_(percent), nanos_per_probe_(nanos_per_probe), began_at_(now), updated_at_(now) {}

  // `use` has the totals so far.
  void Update(const HeapProbeUse& use, uint64_t now) {
    const uint64_t probes = use.entries + use.returns;
    const uint64_t cost = (probes - std::exchange(probes_, probes)) * nanos_per_probe_;
    const uint64_t allowed = (now - std::exchange(updated_at_, now)) / 100 * percent_;
    calls_ = use.entries;
    cost_ += cost;
    debt_ = std::max(debt_ + cost, allowed) - allowed;
  }

  // A program that allocates much as it starts is allowed a second more.
  bool is_spent() const { return percent_ < 100 && debt_ > kNanosPerSecond; }
  uint64_t calls() const { return calls_; }
  uint64_t cost() const { return cost_; }
  uint64_t elapsed() const { return updated_at_ - began_at_; }

 private:
  uint32_t percent_;
  uint64_t nanos_per_probe_;
  uint64_t began_at_;
  uint64_t updated_at_;
  uint64_t probes_ = 0;
  uint64_t calls_ = 0;
  uint64_t cost_ = 0;
  uint64_t debt_ = 0;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_STACKS_PROBE_BUDGET_H_
