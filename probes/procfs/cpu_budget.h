// Holds recurring work to a share of one core. What a poll costs depends on the machine: on one
// with thousands of processes, it has to come less often.

#ifndef TRACERD_PROBES_PROCFS_CPU_BUDGET_H_
#define TRACERD_PROBES_PROCFS_CPU_BUDGET_H_

#include <algorithm>
#include <cstdint>
#include <ctime>

#include "base/clock.h"

namespace tracerd {

class CpuBudget {
 public:
  // Work may take one part in `parts` of the time. Time that goes unused is saved up, for as long
  // as `savings` in nanoseconds.
  explicit CpuBudget(uint64_t parts, uint64_t savings = 0) : parts_(parts), savings_(savings) {}

  bool allows_work() const { return BootNanos() + savings_ >= paid_off_at_; }
  void Spend(uint64_t cpu_nanos) {
    paid_off_at_ = std::max(paid_off_at_, BootNanos()) + cpu_nanos * parts_;
  }

 private:
  const uint64_t parts_;
  const uint64_t savings_;
  uint64_t paid_off_at_ = 0;
};

// Measures the CPU time of the thread that made it.
class CpuStopwatch {
 public:
  uint64_t Elapsed() const { return Now() - start_; }

 private:
  static uint64_t Now() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * kNanosPerSecond + time.tv_nsec;
  }

  const uint64_t start_ = Now();
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_PROCFS_CPU_BUDGET_H_
