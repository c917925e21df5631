// The report for a terminal. All of it is safe for one, and fits the layout's width.

#ifndef TRACERD_ANALYSIS_REPORT_REPORT_TEXT_H_
#define TRACERD_ANALYSIS_REPORT_REPORT_TEXT_H_

#include <string>
#include <vector>

#include "analysis/report/report.h"
#include "analysis/text/display_text.h"

namespace tracerd {

// A screenful has the gravest findings, the top of the main table, and what the report can't know.
std::string FormatReport(const Report& report, TextLayout layout);

// An indented table with a line of headings. A screenful has its first rows, and the `totals` that
// it ends with.
std::string FormatRows(std::vector<ResultRow> rows, TextLayout layout, size_t totals = 0);

// A line that stands below a list for what a screenful leaves out of it, such as "3 more rows".
std::string FormatOmission(std::string_view what, int width);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_REPORT_TEXT_H_
