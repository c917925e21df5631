#include "analysis/model/memory_account.h"

#include <algorithm>

#include "analysis/model/listed_items.h"
#include "analysis/model/memory_owners.h"

namespace tracerd {

const Ledger& MemoryAccount::machine() {
  if (!machine_) machine_ = MeasureMachine(trace_);
  return *machine_;
}

const Ledger& MemoryAccount::ledger() {
  // A day's is too large to have twice.
  const Focus& focus = trace_.focus;
  if (focus.cgroup == kNone && !focus.has_start() && !focus.has_end()) return machine();
  if (!ledger_) ledger_ = MeasureFocus(trace_);
  return *ledger_;
}

const std::vector<CategoryChange>& MemoryAccount::changes() {
  if (!changes_) changes_ = SummarizeLedger(ledger(), trace_.end_ts);
  return *changes_;
}

const std::vector<LimitedKill>& MemoryAccount::kills() {
  if (!kills_) kills_ = ListLimitedKills(trace_, machine());
  return *kills_;
}

std::vector<LimitedKill> MemoryAccount::ExplainedKills() {
  std::vector<LimitedKill> explained;
  for (const LimitedKill& kill : kills()) {
    if (explained.size() == kKillsExplained) break;
    if (trace_.focus.HasTime(kill.ts) && trace_.focus.HasProcess(kill.upid))
      explained.push_back(kill);
  }
  return explained;
}

const std::vector<MemoryOwner>& MemoryAccount::owners() {
  constexpr size_t kInventoriesShown = 20;
  if (owners_) return *owners_;
  std::vector<OwnerMoment> moments;
  for (const LimitedKill& kill : ExplainedKills()) moments.push_back({kill.ts, kill.samples_ts});
  const auto add = [&](int64_t ts) {
    if (ts <= trace_.end_ts) moments.push_back({ts, ts});
  };
  add(trace_.end_ts);
  for (const CategoryChange& change : changes()) add(change.telling_ts);
  const std::vector<int64_t>& inventories = trace_.memory.inventory_times;
  for (size_t i = 0; i < inventories.size(); i += inventories.size() / kInventoriesShown + 1)
    add(inventories[i]);
  return owners_.emplace(ListOwners(trace_, machine(), base_ts(), std::move(moments)));
}

std::vector<MemoryOwner> MemoryAccount::ListChangedItems() {
  std::vector<MemoryOwner> items;
  for (const CategoryChange& change : changes()) {
    for (ListedItem& item :
         ListItems(trace_, machine(), change.category, base_ts(), change.telling_ts))
      items.push_back(std::move(item.whole));
  }
  return items;
}

const std::vector<Filler>& MemoryAccount::fillers() {
  if (fillers_) return *fillers_;
  fillers_.emplace();
  for (const LimitedKill& kill : ExplainedKills()) {
    const auto then = RowsAt(owners(), kill.ts);
    std::ranges::move(ListFillers(trace_, kill, then), std::back_inserter(*fillers_));
  }
  return *fillers_;
}

}  // namespace tracerd
