#ifndef TRACERD_ANALYSIS_REPORT_MEMORY_HOLDERS_FINDING_H_
#define TRACERD_ANALYSIS_REPORT_MEMORY_HOLDERS_FINDING_H_

#include "analysis/memory/memory_results.h"
#include "analysis/report/finding.h"

namespace tracerd {

// The list of holders as the answer to `now`. A report has a shorter one, in the background.
Finding PresentHoldersFinding(const MemoryResults& memory);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_MEMORY_HOLDERS_FINDING_H_
