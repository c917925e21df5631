// The parts of the report on a history. The view must outlive them.

#ifndef TRACERD_ANALYSIS_REPORT_HISTORY_HISTORY_FINDINGS_H_
#define TRACERD_ANALYSIS_REPORT_HISTORY_HISTORY_FINDINGS_H_

#include <vector>

#include "analysis/history/history_view.h"
#include "analysis/report/finding.h"

namespace tracerd::history {

// Kills, leaks and other findings, and gaps.
std::vector<Finding> ListIncidentFindings(const HistoryView& view);
// The ledger, holders, cgroups and pressure. These have tables and charts, and no sentences.
std::vector<Finding> ListCourseFindings(const HistoryView& view);

// A chart of sizes. A series that the view lacks is left out.
ChartRequest ChartOfSeries(const HistoryView& view, std::string title,
                           const std::vector<SeriesKey>& keys);

}  // namespace tracerd::history

#endif  // TRACERD_ANALYSIS_REPORT_HISTORY_HISTORY_FINDINGS_H_
