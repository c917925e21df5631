// The stall report's findings as a report on many recordings groups them. See fleet/digest.h.

#ifndef TRACERD_ANALYSIS_REPORT_STALLS_HEADLINES_H_
#define TRACERD_ANALYSIS_REPORT_STALLS_HEADLINES_H_

#include <string>
#include <vector>

#include "analysis/model/trace_model.h"
#include "analysis/report/report.h"

namespace tracerd {

std::vector<std::string> StallHeadlines(const Observation& observation, Database* database);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_STALLS_HEADLINES_H_
