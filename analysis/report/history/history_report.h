// The report on a history: what happened, and how memory went meanwhile.

#ifndef TRACERD_ANALYSIS_REPORT_HISTORY_HISTORY_REPORT_H_
#define TRACERD_ANALYSIS_REPORT_HISTORY_HISTORY_REPORT_H_

#include "analysis/history/history_view.h"
#include "analysis/report/report.h"
#include "analysis/sql/database.h"

namespace tracerd::history {

// A page's charts need no more.
inline constexpr int64_t kMostStepsInReport = 4400;

// `database` has the view's tables.
Report BuildHistoryReport(const HistoryView& view, Database* database);

// "7 days, Linux 6.12, on web-3, from ... to ...". Safe for a terminal.
std::string DescribeView(const HistoryView& view);

}  // namespace tracerd::history

#endif  // TRACERD_ANALYSIS_REPORT_HISTORY_HISTORY_REPORT_H_
