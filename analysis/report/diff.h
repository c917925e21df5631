// Two traces' memory side by side, by process name.

#ifndef TRACERD_ANALYSIS_REPORT_DIFF_H_
#define TRACERD_ANALYSIS_REPORT_DIFF_H_

#include <vector>

#include "analysis/model/trace_model.h"
#include "analysis/report/query_result.h"

namespace tracerd {

inline constexpr const char* kDiffChanges[] = {"peak_change_bytes", "end_change_bytes",
                                               "buffers_change_bytes"};

// A row for each name whose memory differs, the largest rise first.
Result<std::vector<ResultRow>> CompareTraces(const TraceModel& before, const TraceModel& after);

// The largest of a row's kDiffChanges.
int64_t LargestRise(const ResultRow& row);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_DIFF_H_
