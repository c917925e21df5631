// Each is defined in a *_finding.cc file, and listed in stall_report.cc.

#ifndef TRACERD_ANALYSIS_REPORT_STALLS_FINDINGS_H_
#define TRACERD_ANALYSIS_REPORT_STALLS_FINDINGS_H_

#include "analysis/report/finding.h"

namespace tracerd {

Finding SlowSlicesFinding();
Finding StallCausesFinding(const Window& window);
Finding LongestStallsFinding();
Finding LongestSleepsFinding(const Window& window);
Finding StallLengthsFinding();
Finding ThreadTimesFinding();

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_STALLS_FINDINGS_H_
