// The report's findings: sentences made from its sections' rows.

#ifndef TRACERD_ANALYSIS_REPORT_FINDINGS_H_
#define TRACERD_ANALYSIS_REPORT_FINDINGS_H_

#include <vector>

#include "analysis/report/report.h"

namespace tracerd {

// The gravest come first.
std::vector<Finding> FindFindings(const std::vector<Section>& sections);

// "NAME (pid 12)".
std::string NameProcess(const std::string& name, int64_t pid);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_FINDINGS_H_
