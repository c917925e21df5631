// `diff` as a report, for its page.

#ifndef TRACERD_ANALYSIS_REPORT_MEMORY_DIFF_REPORT_H_
#define TRACERD_ANALYSIS_REPORT_MEMORY_DIFF_REPORT_H_

#include <vector>

#include "analysis/report/memory/gate.h"
#include "analysis/report/report.h"

namespace tracerd {

// The names of the two traces' own reports, which its first sentence links to.
inline constexpr const char* kBeforePart = "Before";
inline constexpr const char* kAfterPart = "After";

// `changes` are from CompareTraces, and `stacks` from CompareStacks. Without a gate, the verdict is
// empty. The report has no subject and no source yet.
Report BuildDiffReport(const std::vector<ResultRow>& changes, const std::vector<ResultRow>& stacks,
                       const Verdict& verdict);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_MEMORY_DIFF_REPORT_H_
