#ifndef TRACERD_ANALYSIS_REPORT_MEMORY_KILL_TEXT_H_
#define TRACERD_ANALYSIS_REPORT_MEMORY_KILL_TEXT_H_

#include <string>

#include "analysis/memory/memory_results.h"

namespace tracerd {

// Who killed whom and why, and what filled the memory, in a few sentences.
std::string DescribeKill(const MemoryResults& memory, const Kill& kill);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_MEMORY_KILL_TEXT_H_
