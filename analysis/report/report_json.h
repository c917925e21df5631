// The report for scripts, and for the page's script.

#ifndef TRACERD_ANALYSIS_REPORT_REPORT_JSON_H_
#define TRACERD_ANALYSIS_REPORT_REPORT_JSON_H_

#include <string>
#include <vector>

#include "analysis/report/report.h"

namespace tracerd {

std::string FormatReportJson(const Report& report);
std::string FormatRowsJson(const std::vector<ResultRow>& rows);

// One file that needs no network.
std::string FormatReportPage(const Report& report, const TraceModel& trace);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_REPORT_JSON_H_
