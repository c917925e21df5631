// The processes that were largest at their peak, and those among them that gave memory back.

#include <fmt/format.h>

#include "analysis/report/finding.h"
#include "analysis/report/memory/sizes.h"
#include "analysis/report/row_text.h"

namespace tracerd {
namespace {

constexpr std::string_view kSql = R"(
select upid,
  process.display_name as process,
  process.pid,
  process.importance,
  -- RSS, less the shared pages that are counted for another process.
  peak_own_rss as peak_bytes,
  peak_ts - trace_start() as at_time,
  peak_pss as pss_bytes,
  peak_rss as rss_bytes,
  peak_anon as anon_bytes,
  peak_file as file_bytes,
  peak_shmem as shmem_bytes,
  peak_swap as swap_bytes,
  pattern,
  process.end_ts - trace_start() as exited_time
from process_memory join process using (upid)
where peak_rss > 0
order by peak_own_rss desc
)";

bool IsNotableSwing(const ProcessMemory& process) {
  const bool gave_memory_back =
      process.pattern == MemoryPattern::kSpike || process.pattern == MemoryPattern::kSawtooth;
  return gave_memory_back && process.peak_own_rss >= kNotableBytes;
}

bool IsNotRecorder(const ProcessMemory& process) {
  return process.pattern != MemoryPattern::kRecorder;
}

std::string DescribePeak(const ResultRow& row) {
  std::string rss = ShowValue(row, "rss_bytes") + " of RSS";
  if (row.Number("rss_bytes") - row.Number("peak_bytes") < kMebibyte) return rss;
  return fmt::format("{} ({} without what is counted for others)", rss,
                     ShowValue(row, "peak_bytes"));
}

std::string DescribeSwing(const MemoryResults& memory, const ResultRow& row) {
  const char* const how_often =
      row.Text("pattern") == "spike" ? "once: a spike" : "again and again: a sawtooth";
  const ProcessMemory& process = memory.FindProcess(row.Number("upid"));
  return fmt::format("{} peaked at {}, {} {}, and gave memory back {}.", ShowProcess(row),
                     DescribePeak(row), process.has_unseen_peak ? "before" : "at",
                     DescribeMoment(memory, process.peak_ts), how_often);
}

std::string DescribeLargest(const ResultRow& row) {
  return fmt::format("The largest process was {}, at {}.", ShowProcess(row), DescribePeak(row));
}

}  // namespace

Finding PeaksFinding(const MemoryResults& memory) {
  return {
      .id = "peaks",
      .title = "Processes by peak (a shared page counts once in peak, but for each user in RSS)",
      .column_notes = {{"anon_bytes",
                        "Each kind of memory has its own peak, so they need not add up to RSS."},
                       {"pss_bytes", "PSS is the highest that a poll saw."}},
      .sql = kSql,
      .row_limit = {10, "processes"},
      .is_main = true,
      .rules = {{.kind = "swing",
                 .gravity = Gravity::kNotice,
                 .limit = 3,
                 .applies = OfProcess(memory, IsNotableSwing),
                 .repeats = TellsOfSameProcess,
                 .sentence = [&memory](const ResultRow& row) { return DescribeSwing(memory, row); },
                 .weight = OfProcess(memory,
                                     [](const ProcessMemory& process) {
                                       const int64_t peak = process.has_unseen_peak
                                                                ? process.peak_own_rss
                                                                : process.peak_size;
                                       return (peak - process.start_size) * kWeightOfPassing;
                                     }),
                 .chart = ChartOfItsProcess(memory)},
                {.kind = "largest",
                 .gravity = Gravity::kBackground,
                 .limit = 1,
                 .applies = OfProcess(memory, IsNotRecorder),
                 .sentence = DescribeLargest}},
      .needs = {NeedsProcessSizes(memory), NeedsPss},
  };
}

}  // namespace tracerd
