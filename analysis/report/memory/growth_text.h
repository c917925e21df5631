// A row of the query in ledger_finding.cc, in words. Its details are its owners, and its evidence
// is the items of the inventory that have grown.

#ifndef TRACERD_ANALYSIS_REPORT_MEMORY_GROWTH_TEXT_H_
#define TRACERD_ANALYSIS_REPORT_MEMORY_GROWTH_TEXT_H_

#include <cstdint>
#include <string>

#include "analysis/report/query_result.h"

namespace tracerd {

bool HasFallenBack(const ResultRow& row);
// The kernel can drop it.
bool IsCache(const ResultRow& row);
// Until the end or its peak. In a report on some processes, it is only their part.
int64_t RiseOf(const ResultRow& row);
// What its known owners have gained.
int64_t ExplainedGrowth(const ResultRow& row);
// The thing that grew most. Empty if none is known.
std::string NameMainThing(const ResultRow& row);

// Those that its sentence names first. Either may be missing.
struct MainCauses {
  std::string function;
  // One of the row's details.
  const ResultRow* taker = nullptr;
};
MainCauses FindMainCauses(const ResultRow& row);

std::string DescribeGrowth(const ResultRow& row);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_MEMORY_GROWTH_TEXT_H_
