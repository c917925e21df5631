#ifndef TRACERD_ANALYSIS_MODEL_MEMORY_ACCOUNT_H_
#define TRACERD_ANALYSIS_MODEL_MEMORY_ACCOUNT_H_

#include <optional>
#include <vector>

#include "analysis/model/kill_fillers.h"
#include "analysis/model/kill_limits.h"
#include "analysis/model/ledger.h"
#include "analysis/model/memory_owner.h"

namespace tracerd {

// What kind of memory went, who took it, and what that had to do with each kill. Each part is
// worked out when it is first asked for.
class MemoryAccount {
 public:
  // So many of the kills in focus have owners and fillers.
  static constexpr size_t kKillsExplained = 20;

  explicit MemoryAccount(const TraceModel& trace) : trace_(trace) {}

  // These two are of what is in focus.
  const Ledger& ledger();
  const std::vector<CategoryChange>& changes();
  const std::vector<LimitedKill>& kills();
  // At the end, at some inventories, at each kill, and at the peak of each category that fell back.
  const std::vector<MemoryOwner>& owners();
  const std::vector<Filler>& fillers();
  // The inventory's items of each category, at the moment that tells most of it.
  std::vector<MemoryOwner> ListChangedItems();

 private:
  const Ledger& machine();
  int64_t base_ts() const { return std::max(trace_.start_ts, trace_.focus.from_ts); }
  std::vector<LimitedKill> ExplainedKills();

  const TraceModel& trace_;
  std::optional<Ledger> machine_;
  std::optional<Ledger> ledger_;
  std::optional<std::vector<CategoryChange>> changes_;
  std::optional<std::vector<LimitedKill>> kills_;
  std::optional<std::vector<MemoryOwner>> owners_;
  std::optional<std::vector<Filler>> fillers_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_MEMORY_ACCOUNT_H_
