#ifndef TRACERD_ANALYSIS_REPORT_CRASH_CRASH_FINDINGS_H_
#define TRACERD_ANALYSIS_REPORT_CRASH_CRASH_FINDINGS_H_

#include <string_view>
#include <vector>

#include "analysis/report/finding.h"

namespace tracerd {

// The kind of the observation that the machine went down. Those of the other kinds here say more.
inline constexpr std::string_view kCrashKind = "crash";

// How the boot ended, and what memory and each CPU were doing last. There are none unless the
// database's window has such an end.
std::vector<Finding> ListCrashFindings(Database* database);

// For a report on many recordings. Empty unless it is one of theirs.
std::optional<std::string> FindCrashHeadline(const Observation& observation);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_CRASH_CRASH_FINDINGS_H_
