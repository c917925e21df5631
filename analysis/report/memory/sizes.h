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

// A chart of counters of bytes.
ChartRequest ChartOfSizes(std::string title, std::string track_condition);

// One process's memory by kind. The row has `upid`, `pid` and the process's name.
ChartRequest ChartOfProcess(const ResultRow& row, std::string_view name_column);

// One for each row's process, but for recorders. Rows have `upid`, `pid`, `process` and `pattern`.
std::vector<ChartRequest> ChartsOfProcesses(const std::vector<ResultRow>& rows);

// The Need of a finding that reads the processes' sizes.
std::optional<std::string> NeedsProcessSizes(const TraceModel& trace);

// The Need of one that tells shared pages and given-up pages from a process's own.
// Only PSS shows the inherited pages that a child has copied. This is the most that those of the
// `counted` processes whose PSS was never read had inherited at one time.
int64_t MeasureUnseenCopies(const TraceModel& trace, const std::vector<bool>& counted);

std::optional<std::string> NeedsPss(const TraceModel& trace);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_MEMORY_SIZES_H_
