// What a report says first: which trace it is of, and of which part.

#ifndef TRACERD_ANALYSIS_REPORT_REPORT_HEADING_H_
#define TRACERD_ANALYSIS_REPORT_REPORT_HEADING_H_

#include "analysis/model/trace_model.h"
#include "analysis/model/window.h"
#include "analysis/report/report.h"

namespace tracerd {

// Sets the report's subject, host, device, start and focus.
void AddHeading(const TraceModel& trace, const Window& window, Report* report);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_REPORT_HEADING_H_
