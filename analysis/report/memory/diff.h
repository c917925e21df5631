// Two traces' memory side by side, by process name.

#ifndef TRACERD_ANALYSIS_REPORT_MEMORY_DIFF_H_
#define TRACERD_ANALYSIS_REPORT_MEMORY_DIFF_H_

#include <vector>

#include "analysis/model/trace_model.h"
#include "analysis/report/query_result.h"

namespace tracerd {

// A row for each name whose memory differs, the largest rise first.
Result<std::vector<ResultRow>> CompareTraces(const TraceModel& before, const TraceModel& after);

// The largest of such a row's changes: in the peak, in the size at the end and in live buffers.
int64_t LargestRise(const ResultRow& row);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_MEMORY_DIFF_H_
