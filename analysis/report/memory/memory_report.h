// The report on where the memory went. Its findings are listed in finding_list.inc.

#ifndef TRACERD_ANALYSIS_REPORT_MEMORY_MEMORY_REPORT_H_
#define TRACERD_ANALYSIS_REPORT_MEMORY_MEMORY_REPORT_H_

#include "analysis/model/trace_model.h"
#include "analysis/report/report.h"
#include "base/status.h"

namespace tracerd {

Result<Report> BuildMemoryReport(Database* database);
// With only the kills.
Report BuildKillReport(Database* database);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_MEMORY_MEMORY_REPORT_H_
