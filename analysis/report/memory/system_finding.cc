// The machine's memory as a whole, and whether what was available fell.

#include <fmt/format.h>

#include <algorithm>

#include "analysis/report/finding.h"
#include "analysis/report/memory/sizes.h"
#include "analysis/report/row_text.h"

namespace tracerd {
namespace {

constexpr std::string_view kSql = R"(
with
main_meminfo(name) as (
  values ('MemAvailable'), ('MemFree'), ('AnonPages'), ('Cached'), ('Shmem'), ('Slab'),
    ('SwapFree')),

-- A 'heap' track is the total of a DMA-BUF or ION heap.
wanted_track as (
  select id from counter_track
  where type = 'heap' or (type = 'meminfo' and name in main_meminfo)),

-- Samples are numbered in the order of time. A counter that was always zero is left out.
extent as (
  select track_id, min(id) as first_id, max(id) as last_id,
    min(value) as lowest, max(value) as highest
  from counter
  where track_id in wanted_track
  group by track_id
  having highest > 0)

select track.name as counter,
  first_sample.value as start_bytes,
  last_sample.value as end_bytes,
  last_sample.value - first_sample.value as change_bytes,
  lowest as lowest_bytes,
  highest as highest_bytes
from extent
  join counter_track track on track.id = extent.track_id
  join counter first_sample on first_sample.id = first_id
  join counter last_sample on last_sample.id = last_id
order by track.id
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

ChartRequest ChartOfAvailable(const ResultRow& /*row*/) {
  return ChartOfSizes("Available memory", "t.type = 'meminfo' and t.name = 'MemAvailable'");
}

std::vector<ChartRequest> ChartsOfHeaps(const std::vector<ResultRow>& /*rows*/) {
  return {ChartOfSizes("Buffer heaps",
                       "t.id in (select id from counter_track where type = 'heap' limit 6)")};
}

}  // namespace

Finding SystemFinding() {
  return {
      .id = "system",
      .title = "System memory",
      .sql = kSql,
      .rules = {{.kind = "available",
                 .gravity = Gravity::kNotice,
                 .limit = 1,
                 .applies = AvailableMemoryFell,
                 .sentence = DescribeFall,
                 .weight = FallOf,
                 .chart = ChartOfAvailable}},
      .charts = ChartsOfHeaps,
      .needs = {NeedsTrackOfType("meminfo", "No meminfo: the machine's free memory is not known.")},
  };
}

}  // namespace tracerd
