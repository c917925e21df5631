// Which stacks hold more in one trace than in another.

#ifndef TRACERD_ANALYSIS_REPORT_MEMORY_CODE_DIFF_H_
#define TRACERD_ANALYSIS_REPORT_MEMORY_CODE_DIFF_H_

#include <vector>

#include "analysis/memory/memory_results.h"
#include "analysis/report/query_result.h"

namespace tracerd {

// In a row's `process`, where a program's name would be.
inline constexpr std::string_view kKernelRow = "(kernel)";

// A row for each stack that has changed by more than its sampling explains, the largest rise first.
// Stacks are matched by their functions' names, since lines and addresses move between builds.
// Only the kinds of memory that both traces have are compared.
std::vector<ResultRow> CompareStacks(const MemoryResults& before, const MemoryResults& after);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_MEMORY_CODE_DIFF_H_
