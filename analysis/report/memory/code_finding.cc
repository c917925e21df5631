// Which code holds the memory. That of a process which leaks, or may leak, is told with its growth.

#include <fmt/format.h>

#include "analysis/report/finding.h"
#include "analysis/report/memory/code_text.h"
#include "analysis/report/memory/sizes.h"
#include "analysis/report/row_text.h"
#include "base/strings.h"

namespace tracerd {
namespace {

constexpr std::string_view kSql = R"(
with
held as (
  select upid, max(kind = 'heap') as has_heap,
    sum(size) filter (where kind != 'pages') as allocated,
    sum(size_at_peak) filter (where kind != 'pages') as allocated_at_peak,
    sum(growth) filter (where kind != 'pages') as allocated_growth,
    sum(size) filter (where kind = 'pages') as touched
  from memory_site
  group by upid),

slab as (select sum(end_size - start_size) as growth from memory_change where category like 'slab%')

select {} as holder, upid, pid as process_id,
  iif(upid is null, slab.growth, end_size - start_size) as growth_bytes,
  allocated as not_freed_bytes,
  allocated_at_peak as allocated_at_peak_bytes,
  touched as first_touched_bytes,
  fate,
  nullif(allocated_growth, allocated) as new_bytes,
  has_heap,
  allocated = (select max(allocated) from held) as is_largest,
  start_size >= 16 * 1024 * 1024 as is_older,
  peak_shmem > (end_size - start_size) / 8 as is_shared,
  cast(pid as text) in (select str_value from metadata where name = 'heap_let_go_pid') as is_let_go,
  coalesce(pattern = 'leak' or (pattern = 'growing' and fate != 'killed'), 0)
    and rise_to - rise_from >= 2 * 1024 * 1024 as is_told,
  fate != 'finished' or exists (select 1 from metadata where name = 'command_pid' and int_value = pid) as is_of_interest
from held left join process using (upid) left join process_memory using (upid), slab
where pattern is not 'recorder' and (allocated is not null or touched >= 2 * 1024 * 1024)
order by coalesce(allocated, 0) + coalesce(touched, 0) + has_heap * 1e12 desc
)";

constexpr std::string_view kFlameSql = R"(
select {} || case when heap_name = 'pages.heap' then ': malloc heap, where a first touch is not what is kept'
  when heap_name glob 'pages.heap*' then ': heap of its runtime, where a first touch is not what is kept' else '' end,
  callsite_id, {}
from memory_site left join process using (upid)
where kind = '{}' and program is not 'tracerd')";

// Every program leaves a little, and the kernel's caches come and go.
constexpr int64_t kLeastOfProcess = kMebibyte;
constexpr int64_t kLeastOfKernel = 8 * kMebibyte;

bool IsKernel(const ResultRow& row) { return row.IsNull("upid"); }
bool HasEnded(const ResultRow& row) { return !row.IsNull("fate") && row.Text("fate") != "running"; }
int64_t GrowthOf(const ResultRow& row) { return row.Number("growth_bytes"); }
int64_t NotFreedBy(const ResultRow& row) { return row.Number("not_freed_bytes"); }

// In a later file of a series, or after --from, some of what is not freed is older.
int64_t NewlyHeldBy(const ResultRow& row) {
  return row.IsNull("new_bytes") ? NotFreedBy(row) : row.Number("new_bytes");
}

std::string CodeOf(const ResultRow& row, std::string_view column, int64_t size) {
  const bool is_past = HasEnded(row) || column == kPeakColumn || row.Number("is_let_go") != 0;
  return DescribeCode(row.details, {column, size, row.Number("process_id"), is_past});
}

bool HasGrown(const ResultRow& row) {
  return !IsKernel(row) && row.Number("is_told") == 0 && row.Number("is_let_go") == 0 &&
         GrowthOf(row) >= kNotableBytes && !CodeOf(row, kGrowthColumn, GrowthOf(row)).empty();
}

int64_t KeptByAllocator(const ResultRow& row) {
  return GrowthOf(row) - std::max<int64_t>(NewlyHeldBy(row), 0);
}

// Its blocks once explained its growth, and nearly all have been freed since.
bool IsKeptByAllocator(const ResultRow& row) {
  return row.Number("has_heap") != 0 && row.Number("is_let_go") == 0 &&
         row.Number("is_shared") == 0 &&
         KeptByAllocator(row) >= std::max(kNotableBytes, GrowthOf(row) / 8 * 7) &&
         row.Number("allocated_at_peak_bytes") >= GrowthOf(row) / 2;
}

bool HasFollowedHeap(const ResultRow& row) {
  // A wrapper that has freed everything must not seem to clear what it runs.
  const bool is_news = NotFreedBy(row) >= kLeastOfProcess || row.Number("is_largest") != 0;
  return row.Number("has_heap") != 0 && row.Number("is_told") == 0 && is_news &&
         !IsKeptByAllocator(row);
}

bool HasGrownByPages(const ResultRow& row) {
  return row.Number("has_heap") == 0 && row.Number("is_of_interest") != 0 && HasGrown(row);
}

std::string DescribeGrowth(const ResultRow& row) {
  return fmt::format("{} grew by {}.{}", row.Text("holder"), ShowSize(GrowthOf(row)),
                     CodeOf(row, kGrowthColumn, GrowthOf(row)));
}

std::string DescribeNotFreed(const ResultRow& row) {
  std::string_view when = HasEnded(row) ? "When it ended" : "At the end";
  if (row.Number("is_let_go") != 0) when = "When the probes came off";
  const int64_t size = NotFreedBy(row);
  if (size < kLeastOfProcess)
    return fmt::format(
        "{}, {} had freed all but {} of what it had allocated.{}", when, row.Text("holder"),
        FormatBytes(size),
        row.Number("is_older") != 0 ? " What it took before the recording is not seen." : "");
  return fmt::format("{}, {} had not freed {} of what it had allocated.{}", when,
                     row.Text("holder"), FormatBytes(size), CodeOf(row, kHeldColumn, size));
}

std::string DescribePeak(const ResultRow& row) {
  const int64_t peak = row.Number("allocated_at_peak_bytes");
  if (peak < kLeastOfProcess || peak < NotFreedBy(row) * 3 / 2) return "";
  return fmt::format(" At its peak it held {}.{}", FormatBytes(peak),
                     CodeOf(row, kPeakColumn, peak));
}

// What the allocator has once handed out stays in RSS, so only growth beyond the peak is foreign.
std::string DescribeOtherGrowth(const ResultRow& row) {
  const int64_t other = GrowthOf(row) - row.Number("allocated_at_peak_bytes");
  if (other < kNotableBytes || other < GrowthOf(row) / 2 || !row.IsNull("first_touched_bytes") ||
      row.Number("is_let_go") != 0)
    return "";
  return fmt::format(
      " Its blocks do not explain {} of its growth: add --stacks to see its own mappings.",
      ShowSize(other));
}

std::string DescribeHeap(const ResultRow& row) {
  return (HasGrown(row) ? DescribeGrowth(row) : DescribeNotFreed(row)) + DescribePeak(row) +
         DescribeOtherGrowth(row);
}

std::string DescribeKept(const ResultRow& row) {
  return fmt::format(
      "{} has freed {} that its allocator keeps, and only {} is still in use. That is no leak: the "
      "blocks that are left "
      "hold the heap's pages. Have the allocator give them back, as glibc's malloc_trim and "
      "Redis's activedefrag do.",
      row.Text("holder"), ShowSize(KeptByAllocator(row)), FormatBytes(NotFreedBy(row)));
}

std::string DescribeKernel(const ResultRow& row) {
  const int64_t size = std::max<int64_t>(NewlyHeldBy(row), 0);
  if (size < kLeastOfKernel)
    return fmt::format(
        "The kernel has freed all but {} of the objects that it has allocated in this time.",
        FormatBytes(size));
  // Objects can be freed unseen, so they must show in the slab's own figures too.
  if (!row.IsNull("growth_bytes") && size > 2 * GrowthOf(row)) {
    return fmt::format(
        "{} of the kernel's new objects were not seen to be freed, but its slab changed by only "
        "{}, so no code is blamed.",
        FormatBytes(size), ShowSize(GrowthOf(row)));
  }
  return fmt::format(
      "The kernel has not freed {} of the objects that it has allocated in this time.{}",
      FormatBytes(size), CodeOf(row, kGrowthColumn, size));
}

ResultRow TotalsOfPlaces(const ResultRow& row) {
  return {.cells = {{"held_bytes", NotFreedBy(row) + row.Number("first_touched_bytes")}}};
}

std::vector<FlameGraph> FlameGraphs(const std::vector<ResultRow>& rows) {
  const auto graph = [](const char* title, const char* kind, const char* size) {
    return FlameGraph{title, std::string(Trim(fmt::format(kFlameSql, kHolderSql, size, kind))),
                      /*is_of_bytes=*/true};
  };
  std::vector<FlameGraph> graphs = {graph("Allocated and not freed", "heap", "size")};
  const bool has_higher_peak = std::ranges::any_of(rows, [](const ResultRow& row) {
    return !IsKernel(row) &&
           row.Number("allocated_at_peak_bytes") > row.Number("not_freed_bytes") * 5 / 4;
  });
  if (has_higher_peak)
    graphs.push_back(graph("Allocated at each process's peak", "heap", "size_at_peak"));
  graphs.push_back(graph("The kernel's objects that are not freed", "kernel", "size"));
  graphs.push_back(graph("Pages that are held, by their first touch", "pages", "size"));
  return graphs;
}

std::optional<std::string> NeedsWholeStacks(const TraceModel& trace) {
  const auto count = [&](const char* name) -> int64_t {
    const auto found = trace.stats.entries().find({name, std::nullopt});
    return found == trace.stats.entries().end() ? 0 : found->second.value;
  };
  const int64_t partial = count("stacks_incomplete") + count("stacks_missing");
  if (partial == 0) return std::nullopt;
  return fmt::format("Of {}, {} lack their outer frames and {} could not be unwound at all.",
                     FormatCount(partial + count("stacks_complete"), "call stack"),
                     FormatCount(count("stacks_incomplete")), FormatCount(count("stacks_missing")));
}

}  // namespace

Finding CodeFinding(const MemoryResults& memory) {
  static const std::string kHoldersSql = fmt::format(kSql, kHolderSql);
  static const std::string kPlacesSql = CodePlacesSql("holder");
  return {
      .id = "code",
      .title = "Memory by code",
      .explanation =
          "All sizes but a holder's growth are estimated from samples, and are of what was taken "
          "during the recording. For a process that has ended, they are of its last moment.",
      .column_notes = {{"code", "Open a row to see its code."}},
      .sql = kHoldersSql,
      .row_limit = {20, "holders"},
      .details = {"The code that holds most", kPlacesSql, TotalsOfPlaces},
      .is_wanted = !memory.trace.stacks.sites.empty(),
      .rules = {{.kind = "kept_by_allocator",
                 .gravity = Gravity::kAnswer,
                 .limit = 5,
                 .applies = IsKeptByAllocator,
                 .sentence = DescribeKept,
                 .weight = KeptByAllocator},
                {.kind = "heap",
                 .gravity = Gravity::kAnswer,
                 .limit = 5,
                 .applies = HasFollowedHeap,
                 .sentence = DescribeHeap,
                 .weight = NotFreedBy},
                {.kind = "kernel_heap",
                 .gravity = Gravity::kAnswer,
                 .applies = IsKernel,
                 .sentence = DescribeKernel,
                 .weight = NotFreedBy},
                {.kind = "first_touches",
                 .gravity = Gravity::kWarning,
                 .limit = 5,
                 .applies = HasGrownByPages,
                 .sentence = DescribeGrowth,
                 .weight =
                     [&memory](const ResultRow& row) {
                       return GrowthOf(row) * kWeightOfKept * WeightOfItsProcess(memory, row);
                     }}},
      .flame_graphs = FlameGraphs,
      .needs = {NeedsWholeStacks},
  };
}

}  // namespace tracerd
