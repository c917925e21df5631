// The report on where the time went.

#ifndef TRACERD_ANALYSIS_REPORT_STALLS_STALL_REPORT_H_
#define TRACERD_ANALYSIS_REPORT_STALLS_STALL_REPORT_H_

#include "analysis/model/trace_model.h"
#include "analysis/report/report.h"
#include "base/status.h"

namespace tracerd {

// It fails if the scheduler's switches were not recorded.
Result<Report> BuildStallReport(Database* database);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_STALLS_STALL_REPORT_H_
