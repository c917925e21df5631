// The kernel's page allocations, by their flags and their size. It is a table with no sentence.

#include "analysis/report/finding.h"

namespace tracerd {
namespace {

constexpr std::string_view kSql = R"(
select gfp_flags_str(gfp_flags) as gfp_flags,
  page_order as "order",
  count as allocations,
  count << page_order as pages  -- An allocation of order n is 2^n pages.
from page_allocation
order by pages desc
)";

// Page samples tell more.
std::optional<std::string> NeedsAllocations(const TraceModel& trace) {
  if (trace.memory.sample_interval != 0 || WasAnyWatched(trace, {"mm_page_alloc"}))
    return std::nullopt;
  return "No kmem/mm_page_alloc events: the kernel's own allocations are not broken down.";
}

}  // namespace

Finding AllocationsFinding(const MemoryResults& /*memory*/) {
  return {
      .id = "allocations",
      .title = "Page allocations",
      .sql = kSql,
      .row_limit = {10, "kinds of allocation"},
      .needs = {NeedsAllocations},
  };
}

}  // namespace tracerd
