// The processes that grew most, and those that leak. The shape of a process's curve is judged in
// analysis/model/process_memory.cc, so that SQL has it too, as `process_memory.pattern`.

#include <fmt/format.h>

#include "analysis/report/finding.h"
#include "analysis/report/memory/sizes.h"
#include "analysis/report/row_text.h"

namespace tracerd {
namespace {

constexpr std::string_view kSql = R"(
select upid,
  process.name as process,
  process.pid,
  end_size - start_size as growth_bytes,
  start_size as from_bytes,
  end_size as to_bytes,
  memory.end_ts - memory.start_ts as over_dur,
  pattern,
  leak_rate * 60 as leak_per_minute_bytes,
  process.end_ts - trace_start() as exited_time
from process_memory memory join process using (upid)
-- Growth of less than 2 MiB is an allocator's noise.
where pattern = 'leak' or end_size - start_size >= 2 * 1024 * 1024
-- Leaks come first, however small.
order by pattern = 'leak' desc, growth_bytes desc
limit 10
)";

bool IsLeak(const ResultRow& row) { return row.Text("pattern") == "leak"; }

std::string DescribeLeak(const ResultRow& row) {
  return fmt::format("{} looks like a leak: it grew steadily, by {} a minute, from {} to {} in {}.",
                     ShowProcess(row), ShowValue(row, "leak_per_minute_bytes"),
                     ShowValue(row, "from_bytes"), ShowValue(row, "to_bytes"),
                     ShowValue(row, "over_dur"));
}

}  // namespace

Finding GrowthFinding() {
  return {
      .id = "growth",
      .title = "Processes by growth",
      .explanation =
          "Growth is in anonymous, shared and swapped memory. A leak is a floor that keeps rising.",
      .sql = kSql,
      .rules = {{.kind = "leak",
                 .gravity = Gravity::kSerious,
                 .limit = 10,
                 .applies = IsLeak,
                 .sentence = DescribeLeak}},
      .charts = ChartsOfProcesses,
      .needs = {NeedsProcessSizes},
  };
}

}  // namespace tracerd
