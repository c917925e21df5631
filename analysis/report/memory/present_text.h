#ifndef TRACERD_ANALYSIS_REPORT_MEMORY_PRESENT_TEXT_H_
#define TRACERD_ANALYSIS_REPORT_MEMORY_PRESENT_TEXT_H_

#include <string>

#include "analysis/report/report.h"

namespace tracerd {

// What BuildPresentReport has made, on one screen. Safe for a terminal.
std::string FormatPresentReport(const Report& report);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_MEMORY_PRESENT_TEXT_H_
