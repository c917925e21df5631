// The processes that leak, that may leak, and that grew most. A process's curve is judged in
// analysis/memory/trends/leaks.cc, so that SQL has the verdict too, as `process_memory.pattern`.

#include <fmt/format.h>

#include "analysis/report/finding.h"
#include "analysis/report/memory/code_text.h"
#include "analysis/report/memory/sizes.h"
#include "analysis/report/row_text.h"
#include "base/clock.h"
#include "base/strings.h"

namespace tracerd {
namespace {

constexpr std::string_view kSql = R"(
with
-- Of a process that keeps growing, the figures are those of its rise. Of others, of their life.
growth as (
  select upid, pattern, fate, settling_dur,
    coalesce(rise_from, start_size) as from_size,
    coalesce(rise_to, end_size) as to_size,
    coalesce(rise_dur, end_ts - start_ts) as dur,
    (rise_to - rise_from) * 60e9 / rise_dur as per_minute
  from process_memory
  where pattern != 'recorder')

select upid,
  process.display_name as process,
  process.pid,
  to_size - from_size as growth_bytes,
  from_size as from_bytes,
  to_size as to_bytes,
  dur as over_dur,
  pattern,
  iif(pattern = 'leak', per_minute, null) as leak_per_minute_bytes,
  settling_dur as record_for_dur,
  fate,
  process.end_ts - trace_start() as exited_time,
  nullif(max(count(*) filter (where pattern = 'leak') over () - 10, 0), 0) as unlisted_leaks
from growth join process using (upid)
-- Growth of less than 2 MiB is an allocator's noise.
where to_size - from_size >= 2 * 1024 * 1024
-- Leaks come first, however small, and then what may be one.
order by pattern = 'leak' desc, pattern = 'growing' desc, growth_bytes desc
)";

int64_t GrowthOf(const ResultRow& row) { return row.Number("growth_bytes"); }

bool IsLeak(const ProcessMemory& process) { return process.pattern == MemoryPattern::kLeak; }

// By how much it may leak. A victim's growth is told with its kill.
int64_t DoubtfulRiseOf(const ProcessMemory& process) {
  const bool is_growing =
      process.pattern == MemoryPattern::kGrowing && process.fate != Fate::kKilled;
  return is_growing && process.rise ? process.rise->size() : 0;
}

bool IsGrowingMuch(const ProcessMemory& process) {
  return DoubtfulRiseOf(process) >= kNotableBytes;
}

bool IsGrowingLittle(const ProcessMemory& process) {
  return DoubtfulRiseOf(process) > 0 && DoubtfulRiseOf(process) < kNotableBytes;
}

std::string DescribeRise(const ResultRow& row) {
  return fmt::format("the memory that it never gave back rose from {} to {} in {}",
                     ShowValue(row, "from_bytes"), ShowValue(row, "to_bytes"),
                     ShowValue(row, "over_dur"));
}

std::string DescribeEnd(const ResultRow& row) {
  if (row.Text("fate") == "killed") return "when it was killed for memory";
  if (row.Text("fate") == "stopped") return "when a signal ended it";
  return "at the end";
}

std::string DescribeItsCode(const ResultRow& row) {
  return DescribeCode(row.evidence, {kGrowthColumn, GrowthOf(row), row.Number("pid"),
                                     row.Text("fate") != "running"});
}

std::string DescribeLeak(const TraceModel& trace, const ResultRow& row) {
  std::string code_or_advice = DescribeItsCode(row);
  if (code_or_advice.empty() && row.Text("fate") != "killed")
    code_or_advice = AdviseOnHeap(trace, row.Number("upid"));
  return fmt::format("{} looks like a leak: {}, which is {} a minute. It had not slowed {}.{}",
                     ShowProcess(row), DescribeRise(row), ShowValue(row, "leak_per_minute_bytes"),
                     DescribeEnd(row), code_or_advice);
}

std::string DescribeGrowing(const ResultRow& row) {
  return fmt::format(
      "{} was still growing {}: {}.{} The recording is too short to tell a leak from a warm-up: "
      "record it for "
      "{}.",
      ShowProcess(row), DescribeEnd(row), DescribeRise(row), DescribeItsCode(row),
      FormatCount(row.Number("record_for_dur") / kMinute, "minute"));
}

bool IsKeptByAllocator(const ResultRow& row, const Observation& earlier) {
  return earlier.kind == "kept_by_allocator" && TellsOfSameProcess(row, earlier);
}

// Beside a far larger finding, or beside the command that was recorded, it is a neighbour's.
bool IsSmallBeside(const MemoryResults& memory, const ResultRow& row, const Observation& earlier) {
  if (IsSubject(memory.window, row.Number("upid"))) return false;
  return earlier.kind == "total" || earlier.gravity == Gravity::kFatal ||
         earlier.weight / kPartsForARise > GrowthOf(row) * kWeightOfKept;
}

bool HasUnlistedLeaks(const ResultRow& row) { return !row.IsNull("unlisted_leaks"); }

std::string DescribeUnlistedLeaks(const ResultRow& row) {
  return fmt::format(
      "There are {} more that look like leaks. The SQL table process_memory has them all.",
      FormatCount(row.Number("unlisted_leaks")));
}

}  // namespace

Finding GrowthFinding(const MemoryResults& memory) {
  static const std::string kPlacesSql = CodePlacesSql("upid");
  const auto weight_of_growing = [&memory](const ResultRow& row) {
    return GrowthOf(row) * kWeightOfKept * WeightOfItsProcess(memory, row);
  };
  return {
      .id = "growth",
      .title = "Processes by growth",
      .explanation =
          "Growth is in anonymous, shared and swapped memory, and leaves out what was inherited. A "
          "shared page counts for each user here, so growth can exceed a peak in the table above.",
      .column_notes = {{"leak_per_minute_bytes",
                        "A leak is a floor that rises far, for 30 s or more, without slowing."}},
      .sql = kSql,
      .row_limit = {10, "processes that grew"},
      .evidence_sql = kPlacesSql,
      .rules = {{.kind = "leak",
                 .gravity = Gravity::kSerious,
                 .limit = 10,
                 .applies = OfProcess(memory, IsLeak),
                 .repeats = IsKeptByAllocator,
                 .sentence =
                     [&memory](const ResultRow& row) { return DescribeLeak(memory.trace, row); },
                 .weight =
                     [&memory](const ResultRow& row) {
                       return GrowthOf(row) * kWeightOfLeak * WeightOfItsProcess(memory, row);
                     },
                 .chart = ChartOfItsProcess(memory)},
                {.kind = "more_leaks",
                 .gravity = Gravity::kSerious,
                 .applies = HasUnlistedLeaks,
                 .sentence = DescribeUnlistedLeaks},
                {.kind = "growing",
                 .gravity = Gravity::kWarning,
                 .limit = 5,
                 .applies = OfProcess(memory, IsGrowingMuch),
                 .repeats = IsKeptByAllocator,
                 .sentence = DescribeGrowing,
                 .weight = weight_of_growing,
                 .chart = ChartOfItsProcess(memory)},
                {.kind = "growing",
                 .gravity = Gravity::kNotice,
                 .limit = 3,
                 .applies = OfProcess(memory, IsGrowingLittle),
                 .repeats =
                     [&memory](const ResultRow& row, const Observation& earlier) {
                       return IsSmallBeside(memory, row, earlier);
                     },
                 .sentence = DescribeGrowing,
                 .weight = weight_of_growing,
                 .chart = ChartOfItsProcess(memory)}},
      .needs = {NeedsProcessSizes(memory), NeedsPss},
  };
}

}  // namespace tracerd
