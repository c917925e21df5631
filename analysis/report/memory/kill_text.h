// A row of the query in kills_finding.cc, in words. Its details are what filled the memory.

#ifndef TRACERD_ANALYSIS_REPORT_MEMORY_KILL_TEXT_H_
#define TRACERD_ANALYSIS_REPORT_MEMORY_KILL_TEXT_H_

#include <string>

#include "analysis/report/query_result.h"

namespace tracerd {

std::string DescribeKill(const ResultRow& row);

// A container's name, or else the cgroup's path.
std::string NameCgroupOfKill(const ResultRow& row);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_MEMORY_KILL_TEXT_H_
