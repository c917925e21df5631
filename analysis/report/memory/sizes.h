// What several memory findings share: which sizes matter, how they are charted, and what they need.

#ifndef TRACERD_ANALYSIS_REPORT_MEMORY_SIZES_H_
#define TRACERD_ANALYSIS_REPORT_MEMORY_SIZES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/model/trace_model.h"
#include "analysis/report/finding.h"

namespace tracerd {

inline constexpr int64_t kMebibyte = 1 << 20;

// A smaller rise or fall is not worth a sentence.
inline constexpr int64_t kNotableBytes = 16 * kMebibyte;

inline const ChartUnit kBytes = {.name = "B", .is_binary = true};

// A chart of counters of bytes.
ChartRequest ChartOfSizes(std::string title, std::string track_condition);

// One process's memory by kind. The row has `upid`, `pid` and the process's name.
ChartRequest ChartOfProcess(const ResultRow& row, std::string_view name_column);

// The same, for a row whose name is in `process`.
ChartRequest ChartOfItsProcess(const ResultRow& row);

// The Need of a finding that reads the processes' sizes.
std::optional<std::string> NeedsProcessSizes(const TraceModel& trace);

// Only PSS shows the inherited pages that a child has copied. This is the most that those of the
// `counted` processes whose PSS was never read had inherited at one time.
int64_t MeasureUnseenCopies(const TraceModel& trace, const std::vector<bool>& counted);

// The Need of one that tells shared pages and given-up pages from a process's own.
std::optional<std::string> NeedsPss(const TraceModel& trace);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_MEMORY_SIZES_H_
