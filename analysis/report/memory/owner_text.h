// Owners of memory in words. An owner is a row with the columns `name`, `kind`, `process`, `pid`,
// `processes` and `has_exited`.

#ifndef TRACERD_ANALYSIS_REPORT_MEMORY_OWNER_TEXT_H_
#define TRACERD_ANALYSIS_REPORT_MEMORY_OWNER_TEXT_H_

#include <string>
#include <string_view>
#include <vector>

#include "analysis/report/query_result.h"

namespace tracerd {

// "shared memory", "page tables".
std::string_view CategoryInWords(std::string_view category);

// "/run/app/cache.db on tmpfs", "the memfd `frames`", "pipe buffers". Empty if it has no name.
std::string DescribeThing(const ResultRow& owner);

// "indexer (pid 812), which has exited", or "30 processes of worker". Empty if it has no process.
std::string DescribeTaker(const ResultRow& owner);

// "A", "A and B", "A, B and C".
std::string ListInWords(std::vector<std::string> parts);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_MEMORY_OWNER_TEXT_H_
