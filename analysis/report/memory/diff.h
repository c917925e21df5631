// Two traces' memory side by side: each program's, and the total.

#ifndef TRACERD_ANALYSIS_REPORT_MEMORY_DIFF_H_
#define TRACERD_ANALYSIS_REPORT_MEMORY_DIFF_H_

#include <string_view>
#include <vector>

#include "analysis/memory/memory_results.h"
#include "analysis/report/query_result.h"

namespace tracerd {

// In a row's `process`, where a program's name would be.
inline constexpr std::string_view kTotalRow = "(total)";

// A row for each program whose memory differs, the largest rise first, and then one for the total.
// No rows if nothing differs.
std::vector<ResultRow> CompareTraces(const MemoryResults& before, const MemoryResults& after);

// Such a row with all its figures zero.
ResultRow UnchangedRow(std::string_view program);

// The largest of such a row's changes: in the peak, in the size at the end and in live buffers.
int64_t LargestRise(const ResultRow& row);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_MEMORY_DIFF_H_
