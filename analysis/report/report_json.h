// The report for scripts. Its keys are a promise: add to them, but never rename or drop one.

#ifndef TRACERD_ANALYSIS_REPORT_REPORT_JSON_H_
#define TRACERD_ANALYSIS_REPORT_REPORT_JSON_H_

#include <string>
#include <vector>

#include "analysis/report/report.h"

namespace tracerd {

std::string FormatReportJson(const Report& report);

// An array with an object for each row.
std::string FormatRowsJson(const std::vector<ResultRow>& rows);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_REPORT_JSON_H_
