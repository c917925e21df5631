#include "probes/stacks/probe_budget.h"

#include <algorithm>

#include "base/clock.h"

namespace tracerd {
namespace {

// Many programs allocate much as they start.
constexpr uint64_t kMostDebt = kNanosPerSecond;
constexpr uint64_t kLongestBurst = kNanosPerSecond;
// A process that gets little of a CPU would crawl for many seconds before it had run up kMostDebt.
constexpr uint64_t kMostLastingDebt = 250 * kNanosPerMilli;

uint64_t Subtract(uint64_t from, uint64_t amount) { return from - std::min(from, amount); }

}  // namespace

void ProbeBudget::Update(const Totals& totals) {
  const uint64_t cpu_time = Subtract(totals.cpu_time, latest_.cpu_time);
  const bool gets_little_cpu = cpu_time < (totals.time - latest_.time) / 2;
  const uint64_t allowed = cpu_time / 100 * percent_;
  const uint64_t cost_before = cost();
  latest_ = totals;
  const uint64_t spent = cost() - cost_before;
  debt_ = Subtract(debt_ + spent, allowed);

  if (totals.time - overspent_at_ > kLongestBurst || !gets_little_cpu) {
    spell_began_at_ = totals.time;
    lasting_debt_ = 0;
  }
  if (spent > allowed) overspent_at_ = totals.time;
  if (totals.time - spell_began_at_ >= kLongestBurst)
    lasting_debt_ = Subtract(lasting_debt_ + spent, allowed);
}

bool ProbeBudget::is_spent() const {
  return percent_ < 100 && (debt_ > kMostDebt || lasting_debt_ > kMostLastingDebt);
}

}  // namespace tracerd
