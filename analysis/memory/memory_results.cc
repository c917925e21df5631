#include "analysis/memory/memory_results.h"

#include <algorithm>

#include "analysis/memory/account_feed.h"

namespace tracerd {

MemoryResults::MemoryResults(const TraceModel& loaded, const Window& chosen)
    : trace(loaded), window(chosen) {
  MemoryAccount account(trace, window, this);
  AccountFeed(trace, &account).Finish();
  summary = account.Summarize(trace.end_ts);
  for (const uint32_t upid : ended_with_a_rise_) account.Reconsider(&unordered_[place_of_[upid]]);
  for (const ProcessMemory& process : summary.living)
    place_of_.At(process.upid, kNone) = unordered_.Add(process);
  for (uint32_t upid = 0; upid < place_of_.size(); ++upid) {
    if (place_of_[upid] != kNone) upids.Add(upid);
  }
  std::ranges::stable_sort(fatal_signals, {}, &FatalSignal::ts);
}

const CategoryChange& MemoryResults::FindChange(std::string_view category_name) const {
  return *std::ranges::find(summary.changes, category_name,
                            [](const CategoryChange& change) { return NameOf(change.category); });
}

void MemoryResults::OnLedger(const LedgerSample& sample) {
  last_sample = sample;
  LedgerRow& row = ledger[ledger.Add({sample.ts})];
  for (const Category category : kCategories) row.gains[category] = sample.Gain(category);
}

}  // namespace tracerd
