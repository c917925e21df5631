#include "analysis/report/memory/present_report.h"

#include <fmt/format.h>

#include "analysis/memory/thresholds.h"
#include "analysis/report/memory/holders_finding.h"
#include "analysis/report/memory/owner_text.h"
#include "analysis/report/report_builder.h"
#include "base/container_path.h"
#include "base/strings.h"

namespace tracerd {
namespace {

constexpr std::string_view kMachineSql = R"(
select sum(end_size) filter (where name = 'MemTotal') as total_bytes,
  sum(end_size) filter (where name = 'MemAvailable') as available_bytes,
  sum(end_size) filter (where name = 'SwapTotal')
    - sum(end_size) filter (where name = 'SwapFree') as swapped_bytes
from system_memory
where name in ('MemTotal', 'MemAvailable', 'SwapTotal', 'SwapFree')
group by true
)";

constexpr std::string_view kCgroupSql = R"(
select cgroup_id,
  path as cgroup,
  end_size as used_bytes,
  nullif(limit_size, 0) as limit_bytes,
  working_set_size as working_set_bytes,
  reclaimable_size as reclaimable_bytes,
  dirty_size as dirty_bytes,
  writeback_size as writeback_bytes,
  mapped_size as mapped_bytes,
  active_size as active_bytes
from cgroup_memory join cgroup on cgroup.id = cgroup_id
order by end_size desc, path
)";

constexpr std::string_view kKindsSql = R"(
select category, end_size as size_bytes
from memory_change
where end_size >= 1024 * 1024
order by category = 'free', end_size desc
)";

std::string DescribeMachine(const ResultRow& row) {
  const int64_t total = row.Number("total_bytes");
  const int64_t available = std::min(row.Number("available_bytes"), total);
  std::string text = "The machine has " + FormatBytes(total);
  if (!row.IsNull("available_bytes"))
    text += fmt::format(": {} in use, and {} available", FormatBytes(total - available),
                        FormatBytes(available));
  const int64_t swapped = row.Number("swapped_bytes");
  return text +
         (swapped >= kMebibyte ? fmt::format(". {} is in swap.", FormatBytes(swapped)) : ".");
}

std::string DescribeLimit(const MemoryResults& memory, const CgroupMemory& cgroup) {
  const int64_t own = cgroup.last[CgroupFigure::kLimit];
  const int64_t high = cgroup.last[CgroupFigure::kHighLimit];
  std::string text = own != 0 ? fmt::format(" of its {} limit", FormatBytes(own))
                              : ", and has no limit of its own";
  if (high != 0) text += fmt::format(". It is throttled above {}", FormatBytes(high));
  if (const std::optional<CgroupMemory>& outer = memory.summary.limiting_ancestor) {
    text += fmt::format(". Above it, {} uses {} of {}", NameCgroup(memory.trace, outer->cgroup),
                        FormatBytes(outer->last[CgroupFigure::kUsage]),
                        FormatBytes(outer->last[CgroupFigure::kLimit]));
  }
  return text;
}

std::string DescribeCgroup(const MemoryResults& memory) {
  const CgroupMemory& cgroup =
      *std::ranges::find(memory.summary.cgroups, memory.window.cgroup, &CgroupMemory::cgroup);
  const CgroupPoll& poll = cgroup.last;
  std::string text =
      fmt::format("{} uses {}{}.", NameCgroup(memory.trace, cgroup.cgroup),
                  FormatBytes(poll[CgroupFigure::kUsage]), DescribeLimit(memory, cgroup));
  const std::string_view path = memory.trace.strings[memory.trace.cgroups[cgroup.cgroup].path];
  if (poll.WorkingSet() > 0 && !ContainerPath::Parse(path).pod.empty()) {
    text += fmt::format(" Its working set is {}. {} could be reclaimed at once.",
                        ExplainWorkingSet(poll), FormatBytes(poll.Reclaimable().value_or(0)));
  } else if (const auto working_set = poll.WorkingSet()) {
    text += fmt::format(" Its working set is {}, and {} could be reclaimed at once.",
                        FormatBytes(*working_set), FormatBytes(poll.Reclaimable().value_or(0)));
  }
  const int64_t swapped = poll[CgroupFigure::kSwap];
  return swapped >= kMebibyte ? text + fmt::format(" {} more is in swap.", FormatBytes(swapped))
                              : text;
}

std::vector<Histogram> ChartKinds(const std::vector<ResultRow>& rows) {
  Histogram chart{"Used memory"};
  for (const ResultRow& row : rows) {
    if (row.Text("category") != NameOf(Category::kFree))
      chart.bars.push_back(
          {row.Text("category"), row.Number("size_bytes"), FormatBytes(row.Number("size_bytes"))});
  }
  if (chart.bars.empty()) return {};
  return {chart};
}

// All in one line.
std::optional<std::string> NeedsWholeCensus(const TraceModel& trace) {
  if (trace.memory.is_unprivileged)
    return "Without root or the service, files, the kernel's memory and what others share have no "
           "names: use sudo.";
  std::vector<std::string> notes;
  for (const MetadataRow& row : trace.metadata) {
    if (row.name == "memory_note") notes.push_back(row.text);
  }
  if (trace.memory.items.empty())
    notes.emplace_back("This trace has no inventory, so only heaps have names.");
  return notes.empty() ? std::nullopt : std::optional(Join(notes, " "));
}

}  // namespace

Result<Report> BuildPresentReport(Database* database) {
  const MemoryResults& memory = database->memory();
  const uint32_t cgroup = memory.window.cgroup;
  const bool has_figures =
      std::ranges::count(memory.summary.cgroups, cgroup, &CgroupMemory::cgroup) != 0;
  const Finding of_machine = {.id = "machine",
                              .title = "The machine",
                              .sql = kMachineSql,
                              .rules = {{.kind = "machine",
                                         .gravity = Gravity::kAnswer,
                                         .applies = [=](const ResultRow&) { return !has_figures; },
                                         .sentence = DescribeMachine}}};
  const Finding of_cgroups = {
      .id = "cgroups",
      .title = "Cgroups",
      .explanation = "Each includes those below it.",
      .column_notes = {{"reclaimable_bytes",
                        "Reclaimable are the cached files that are clean and not locked."}},
      .sql = kCgroupSql,
      .row_limit = {100, "cgroups"},
      .rules = {{.kind = "cgroup",
                 .gravity = Gravity::kAnswer,
                 .applies = [=](const ResultRow& row) { return row.Number("cgroup_id") == cgroup; },
                 .sentence = [&memory](const ResultRow&) { return DescribeCgroup(memory); }}}};
  const Finding of_kinds = {.id = "kinds",
                            .title = "Memory by kind",
                            .sql = kKindsSql,
                            .histograms = ChartKinds,
                            .needs = {NeedsWholeCensus}};
  Report report =
      BuildReport({.title = "Memory now",
                   .command = "now",
                   .what_loss_hides = "a holder",
                   .findings = {of_kinds, PresentHoldersFinding(memory), of_machine, of_cgroups}},
                  database);
  const TraceModel& trace = memory.trace;
  report.subject =
      Printable(fmt::format("{}, Linux {}", report.host.empty() ? "a machine" : report.host,
                            trace.FindMetadata("system_release")));
  if (const std::optional<int64_t> offset = trace.FindMetadataNumber("wall_clock_offset_ns"))
    report.subject += ", at " + FormatWallTime(memory.window.end_ts + *offset);
  return report;
}

}  // namespace tracerd
