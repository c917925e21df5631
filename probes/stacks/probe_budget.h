// What the probes on a process's allocator cost it, and whether that is too much. Pure.
//
// The budget is a share of the CPU time that the process uses, the probes' part included. Time on
// the clock would not do: a process that gets a fifth of a CPU could spend all of that in probes.

#ifndef TRACERD_PROBES_STACKS_PROBE_BUDGET_H_
#define TRACERD_PROBES_STACKS_PROBE_BUDGET_H_

#include <cstdint>

#include "probes/bpf/messages.h"

namespace tracerd {

class ProbeBudget {
 public:
  // Of a process, so far.
  struct Totals {
    HeapProbeUse use{};
    uint64_t cpu_time = 0;
    // On the clock.
    uint64_t time = 0;
  };

  // A budget of 100% has no end.
  ProbeBudget(uint32_t percent, uint64_t nanos_per_probe, const Totals& start)
      : percent_(percent), nanos_per_probe_(nanos_per_probe), start_(start), latest_(start) {}

  void Update(const Totals& totals);

  bool is_spent() const;
  const HeapProbeUse& use() const { return latest_.use; }
  uint64_t calls() const { return latest_.use.entries; }
  uint64_t cost() const { return (latest_.use.entries + latest_.use.exits) * nanos_per_probe_; }
  uint64_t elapsed() const { return latest_.time - start_.time; }

 private:
  uint32_t percent_;
  uint64_t nanos_per_probe_;
  Totals start_;
  Totals latest_;
  // How far the cost is ahead of the budget. What goes unused is not saved up.
  uint64_t debt_ = 0;
  // A *spell* is overspending on under half a CPU. It ends with a second that has none.
  uint64_t spell_began_at_ = 0;
  uint64_t overspent_at_ = 0;
  // The part of the debt that the present spell has run up after its first second.
  uint64_t lasting_debt_ = 0;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_STACKS_PROBE_BUDGET_H_
