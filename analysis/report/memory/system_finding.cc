// The machine's memory as a whole, and whether what was available fell.

#include <fmt/format.h>

#include <algorithm>

#include "analysis/report/finding.h"
#include "analysis/report/memory/sizes.h"
#include "analysis/report/row_text.h"

namespace tracerd {
namespace {

constexpr std::string_view kSql = R"(
select name as counter,
  start_size as start_bytes,
  end_size as end_bytes,
  end_size - start_size as change_bytes,
  lowest_size as lowest_bytes,
  highest_size as highest_bytes
from system_memory
where highest_size > 0
  and (is_heap or name in ('MemAvailable', 'MemFree', 'AnonPages', 'Cached', 'Shmem', 'Slab', 'SwapFree'))
)";

int64_t FallOf(const ResultRow& row) {
  return row.Number("start_bytes") - row.Number("lowest_bytes");
}

// By a tenth at least, so that a large machine's ordinary changes are not reported.
bool AvailableMemoryFell(const ResultRow& row) {
  if (row.Text("counter") != "MemAvailable") return false;
  return FallOf(row) >= std::max(kNotableBytes, row.Number("start_bytes") / 10);
}

std::string DescribeFall(const ResultRow& row) {
  return fmt::format("Available memory fell from {} to a low of {}, and ended at {}.",
                     ShowValue(row, "start_bytes"), ShowValue(row, "lowest_bytes"),
                     ShowValue(row, "end_bytes"));
}

}  // namespace

Finding SystemFinding(const MemoryResults& memory) {
  return {
      .id = "system",
      .title = "System memory",
      .sql = kSql,
      .rules = {{.kind = "available",
                 .gravity = Gravity::kNotice,
                 .limit = 1,
                 .applies = AvailableMemoryFell,
                 .sentence = DescribeFall,
                 .chart =
                     [&memory](const ResultRow&) {
                       return ChartOfSizes(memory.trace, "Available memory", "meminfo", kNone,
                                           {"MemAvailable"});
                     }}},
      .charts =
          [&memory](const std::vector<ResultRow>&) {
            return std::vector{ChartOfSizes(memory.trace, "Buffer heaps", "heap")};
          },
      .needs = {NeedsTrackOfType("meminfo", "No meminfo: the machine's free memory is not known.")},
  };
}

}  // namespace tracerd
