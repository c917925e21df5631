#ifndef TRACERD_ANALYSIS_REPORT_MEMORY_GROWTH_TEXT_H_
#define TRACERD_ANALYSIS_REPORT_MEMORY_GROWTH_TEXT_H_

#include <string>

#include "analysis/memory/memory_results.h"

namespace tracerd {

// What grew, who took it and who holds it, in a few sentences.
std::string DescribeGrowth(const MemoryResults& memory, const CategoryChange& change);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_MEMORY_GROWTH_TEXT_H_
