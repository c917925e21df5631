// Stalls in words. The rows have `thread`, `kind`, `total_dur`, `cpu`, `detail`, `culprit` and
// `blamed_dur`.

#ifndef TRACERD_ANALYSIS_REPORT_STALLS_STALL_TEXT_H_
#define TRACERD_ANALYSIS_REPORT_STALLS_STALL_TEXT_H_

#include <string>
#include <string_view>

#include "analysis/report/query_result.h"
#include "analysis/stalls/activity.h"

namespace tracerd {

Activity ActivityOf(const ResultRow& row);

// "waited 1.2 s for CPU 2".
std::string DescribeActivity(const ResultRow& row);

// ", 84% of it behind make (pid 90)". Empty if nobody is to blame.
std::string DescribeCulprit(const ResultRow& row);

// "block I/O" for "block_io". Other text stays as it is.
std::string KindInWords(std::string_view kind);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_STALLS_STALL_TEXT_H_
