// All that the account says of one window of a loaded trace. Long lists spill as the model's do.

#ifndef TRACERD_ANALYSIS_MEMORY_MEMORY_RESULTS_H_
#define TRACERD_ANALYSIS_MEMORY_MEMORY_RESULTS_H_

#include <cstdint>
#include <vector>

#include "analysis/memory/memory_account.h"

namespace tracerd {

// The trace and the window must outlive it.
class MemoryResults : private AccountListener {
 public:
  struct LedgerRow {
    int64_t ts;
    ByCategory<int64_t> gains;
  };

  MemoryResults(const TraceModel& loaded, const Window& chosen);

  int64_t SizeOf(const LedgerRow& row, Category category) const {
    return row.gains[category] + last_sample.found[category];
  }
  bool HasProcess(uint32_t upid) const {
    return upid < place_of_.size() && place_of_[upid] != kNone;
  }
  // There must be one.
  const ProcessMemory& FindProcess(uint32_t upid) const { return unordered_[place_of_[upid]]; }
  const CategoryChange& FindChange(std::string_view category_name) const;
  bool IsInTotal(uint32_t upid) const { return tracerd::IsInTotal(trace, window, upid); }

  const TraceModel& trace;
  const Window& window;
  AccountSummary summary;
  Rows<LedgerRow> ledger;
  LedgerSample last_sample;
  Rows<MemoryShare> shares;
  // Of those that FindProcess has, in their order.
  Rows<uint32_t> upids;
  // These two are in the order of time.
  std::vector<Kill> kills;
  Rows<FatalSignal> fatal_signals;

 private:
  void OnLedger(const LedgerSample& sample) override;
  void OnShare(const MemoryShare& share) override { shares.Add(share); }
  void OnProcessEnd(const ProcessMemory& process) override {
    place_of_.At(process.upid, kNone) = unordered_.Add(process);
    if (process.rise) ended_with_a_rise_.push_back(process.upid);
  }
  void OnKill(const Kill& kill) override { kills.push_back(kill); }
  void OnFatalSignal(const FatalSignal& signal) override { fatal_signals.Add(signal); }

  Rows<ProcessMemory> unordered_;
  // By upid.
  Rows<uint32_t> place_of_;
  std::vector<uint32_t> ended_with_a_rise_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_MEMORY_RESULTS_H_
