// What several memory findings share: which sizes matter, how they are charted, and what they need.

#ifndef TRACERD_ANALYSIS_REPORT_MEMORY_SIZES_H_
#define TRACERD_ANALYSIS_REPORT_MEMORY_SIZES_H_

#include <cstdint>
#include <string>

#include "analysis/memory/memory_results.h"
#include "analysis/memory/thresholds.h"
#include "analysis/report/finding.h"

namespace tracerd {

// A smaller rise or fall is not worth a sentence.
inline constexpr int64_t kNotableBytes = 16 * kMebibyte;

inline const ChartUnit kBytes = {.name = "B", .is_binary = true};

// The `polled_type` of a chart of processes' sizes.
std::string PolledTypeOfProcesses(const TraceModel& trace);

// A chart of counters of bytes: those of that type and owner, and with those names if any are
// given.
ChartRequest ChartOfSizes(const TraceModel& trace, std::string title, std::string_view type,
                          uint32_t owner = kNone, std::vector<std::string_view> names = {});

// One process's memory by kind.
ChartRequest ChartOfProcess(const TraceModel& trace, uint32_t upid);

// Makes a part of a rule of `function(process)`, for rows that have a process's `upid`.
template <typename Function>
auto OfProcess(const MemoryResults& memory, Function function) {
  return [&memory, function](const ResultRow& row) {
    return function(memory.FindProcess(row.Number("upid")));
  };
}

inline auto ChartOfItsProcess(const MemoryResults& memory) {
  return
      [&memory](const ResultRow& row) { return ChartOfProcess(memory.trace, row.Number("upid")); };
}

// "3.250 s" since the trace's start or, in a series, "2026-12-27 09:30:05 UTC".
std::string DescribeMoment(const MemoryResults& memory, int64_t ts);

// Whether a process is of `-- COMMAND`, or was chosen in another way.
bool IsSubject(const Window& window, uint32_t upid);

// A factor that puts a recorded command before its neighbours, by the row's `upid`.
int64_t WeightOfItsProcess(const MemoryResults& memory, const ResultRow& row);

// Whether an earlier finding has told how the memory of the row's `upid` went.
bool TellsOfSameProcess(const ResultRow& row, const Observation& earlier);

// The Need of a finding that reads the processes' sizes.
Need NeedsProcessSizes(const MemoryResults& memory);

// The Need of one that tells shared pages and given-up pages from a process's own.
std::optional<std::string> NeedsPss(const TraceModel& trace);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_MEMORY_SIZES_H_
