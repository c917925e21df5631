#ifndef TRACERD_ANALYSIS_REPORT_MEMORY_PRESENT_TEXT_H_
#define TRACERD_ANALYSIS_REPORT_MEMORY_PRESENT_TEXT_H_

#include <string>

#include "analysis/report/report.h"
#include "analysis/text/display_text.h"

namespace tracerd {

// What BuildPresentReport has made. Safe for a terminal.
std::string FormatPresentReport(const Report& report, TextLayout layout);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_MEMORY_PRESENT_TEXT_H_
