// `tracerq now`: what holds memory at one moment, which is the end of a trace.

#ifndef TRACERD_ANALYSIS_REPORT_MEMORY_PRESENT_REPORT_H_
#define TRACERD_ANALYSIS_REPORT_MEMORY_PRESENT_REPORT_H_

#include "analysis/report/report.h"
#include "base/status.h"

namespace tracerd {

Result<Report> BuildPresentReport(Database* database);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_MEMORY_PRESENT_REPORT_H_
