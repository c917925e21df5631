// The report for a terminal.

#ifndef TRACERD_ANALYSIS_REPORT_REPORT_TEXT_H_
#define TRACERD_ANALYSIS_REPORT_REPORT_TEXT_H_

#include <string>
#include <vector>

#include "analysis/report/report.h"

namespace tracerd {

// Safe for a terminal.
std::string FormatReport(const Report& report);

// An indented table with a line of headings. Safe for a terminal.
std::string FormatRows(const std::vector<ResultRow>& rows);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_REPORT_TEXT_H_
