// What kind of memory a machine or a cgroup uses, as categories that add up to the whole.
//
// The kernel's own figures overlap, and leave some memory out. Here each byte is in one category,
// and what none explains is `unaccounted`. That can be negative, where two figures count the same
// pages.

#ifndef TRACERD_ANALYSIS_MODEL_LEDGER_H_
#define TRACERD_ANALYSIS_MODEL_LEDGER_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/model/trace_model.h"

namespace tracerd {

struct LedgerSample {
  int64_t ts = 0;
  ByCategory<int64_t> sizes;
  // The rest is only a machine's. It is in no category, or overlaps them.
  int64_t total = 0;
  int64_t swap_used = 0;
  std::optional<int64_t> available;
};

struct Ledger {
  // The last at or before `ts`, or else the first. There must be one.
  const LedgerSample& At(int64_t ts) const;

  std::vector<LedgerSample> samples;
  // Those that the trace has figures for.
  ByCategory<bool> has;
};

// One sample for each poll of meminfo. It has none without MemFree and the machine's size.
Ledger MeasureMachine(const TraceModel& trace);
// Its categories add up to the cgroup's usage.
Ledger MeasureCgroup(const TraceModel& trace, uint32_t cgroup);
// That of the cgroup in focus or else the machine's, for the time in focus.
Ledger MeasureFocus(const TraceModel& trace);

// How one category went.
struct CategoryChange {
  Category category = Category::kFree;
  int64_t start_size = 0;
  int64_t end_size = 0;
  int64_t peak_size = 0;
  // From the highest of the first few samples to the lowest of the last few.
  int64_t lasting_rise = 0;
  // The moment that tells most: the end or, if most of a rise was given back, the peak.
  int64_t telling_ts = 0;
  bool has_fallen_back = false;
};

std::vector<CategoryChange> SummarizeLedger(const Ledger& ledger, int64_t end_ts);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_LEDGER_H_
