// What kind of memory grew, and who took it. The memory of processes is left to the findings about
// them, and cached files are no loss.

#include <fmt/format.h>

#include <algorithm>

#include "analysis/report/finding.h"
#include "analysis/report/memory/growth_text.h"
#include "analysis/report/memory/owner_text.h"
#include "analysis/report/memory/sizes.h"
#include "analysis/report/row_text.h"
#include "base/strings.h"

namespace tracerd {
namespace {

constexpr std::string_view kSql = R"(
with
change as (
  select *, iif(has_fallen_back, peak_size, end_size) - start_size as rise from memory_change),

-- Some kernel memory goes with other memory: tables with the pages that they map, and inodes with
-- the files that are read. This is how much of it the other's rise explains, at most.
companion(category, size) as (
  select 'page_tables', (select sum(peak_size - start_size) / 40 from change
                         where category in ('anon', 'shmem', 'page_cache'))
  union all
  select 'slab_reclaimable', (peak_size - start_size) / 4 from change where category = 'page_cache')

select category,
  start_size as start_bytes,
  end_size as end_bytes,
  end_size - start_size as change_bytes,
  peak_size as peak_bytes,
  iif(has_fallen_back, owners_ts - trace_start(), null) as peaked_time,
  rise <= coalesce(companion.size, 0) as is_side_effect,
  lasting_rise >= rise / 2 as is_lasting,
  exists (select 1 from metadata where name = 'page_sample_interval') as has_samples,
  exists (select 1 from counter_track where name = 'mem.per_cpu_free')
    and not exists (select 1 from metadata where name = 'chosen_cgroup') as has_all_free_pages,
  exists (select 1 from metadata where name = 'command_pid') as has_command,
  exists (select 1 from metadata where name in ('traced_pid', 'chosen_processes')) as is_of_some,
  exists (select 1 from metadata where name = 'page_samples_were_lost') as has_losses
from change left join companion using (category)
where peak_size >= 1024 * 1024
order by category = 'free', peak_size desc
)";

constexpr std::string_view kOwnersSql = R"(
with
with_directory as (
  select memory_owner.*,
    iif(kind = 'tmpfs file', rtrim(rtrim(name, replace(name, '/', '')), '/'), '') as directory
  from memory_change
    join memory_owner on ts = owners_ts and memory_owner.category = memory_change.category),

-- One of many like files goes by its directory.
with_crowd as (
  select *, directory != '' and count(*) over siblings > 8
    and sum(size) over file < sum(size) over siblings / 4
    and sum(growth) over file <= sum(growth) over siblings / 4 as is_in_crowd
  from with_directory
  window file as (partition by name), siblings as (partition by directory)),

of_moment as materialized (
  select ts, category, upid, cgroup_id, size, growth, error, allocator, is_only_holder,
    case when is_in_crowd then directory when category != 'anon' then name end as thing,
    iif(is_in_crowd, 'tmpfs directory', kind) as kind,
    iif(is_in_crowd, null, holders) as holders
  from with_crowd),

main_thing as (
  select category, thing,
    row_number() over (partition by category order by max(sum(growth), sum(size) / 8) desc) <= 8 as is_main
  from of_moment where thing is not null
  group by category, thing),

-- Only the main things of a category keep their names.
labelled as (
  select of_moment.*, is_main is not 0 as is_named, iif(is_main = 0, '(smaller ones)', thing) as label
  from of_moment left join main_thing using (category, thing)),

-- The processes of one program are one row, if there are more than three.
owner as (
  select category, label as name, iif(is_named, kind, null) as kind,
    iif(is_named, allocator, null) as allocator, iif(is_named, holders, null) as holders,
    upid, labelled.cgroup_id, size, growth, error, is_only_holder,
    program, display_name, pid, end_ts <= ts as has_exited,
    iif(count(*) over (partition by category, program, label) > 3, null, upid) as lone_upid
  from labelled left join process using (upid)),

-- SQLite takes the other columns from the row with the maximum.
merged as (
  select category, name, kind, allocator, upid, max(size), count(distinct upid) as processes,
    iif(count(distinct upid) > 1, program, display_name) as process,
    iif(count(distinct upid) > 1, null, pid) as pid,
    has_exited, is_only_holder, holders,
    iif(count(distinct cgroup_id) = 1, cgroup_id, null) as cgroup_id,
    sum(size) as size, sum(growth) as growth, sqrt(sum(1.0 * error * error)) as error
  from owner
  group by category, name, kind, allocator, program, lone_upid),

ranked as (
  select *, row_number() over (partition by category order by growth desc) as by_growth,
    row_number() over (partition by category order by size desc) as by_size
  from merged
  where size >= 512 * 1024)

select category,
  iif(name is null and process is null, '(no known owner)', name) as name,
  kind,
  size as size_bytes,
  growth as growth_bytes,
  nullif(error, 0) as error_bytes,
  iif(processes > 1, null, upid) as upid,
  process,
  pid,
  iif(processes > 1, processes, null) as processes,
  nullif(allocator, name) as allocator,
  holders,
  coalesce(container, nullif(path, '/')) as cgroup,
  has_exited,
  is_only_holder,
  name is null and process is null as is_unexplained,
  allocator = name as is_function,
  category not in ('anon', 'page_cache', 'tracer')
    and (growth >= 8 * 1024 * 1024 or size >= 64 * 1024 * 1024)
    and (coalesce(name, process) is not null
      or category in (select category from memory_change where not has_fallen_back)) as is_notable
from ranked left join cgroup on cgroup.id = cgroup_id
where by_growth <= 15 or by_size <= 10
order by max(growth, size / 8) desc
)";

// The inventory's own view, whose sizes are exact. It cannot be narrowed to some processes.
constexpr std::string_view kItemsSql = R"(
select category, name, kind, growth as growth_bytes, holders
from inventory_change
where growth > 0 and kind not in ('vmalloc caller', 'mapping')
  and not exists (
    select 1 from metadata where name in ('traced_pid', 'chosen_processes', 'chosen_cgroup'))
order by growth desc
)";

// A smaller rise is within what busy machines do all the time.
constexpr int64_t kLeastRise = 32 * kMebibyte;

// It reads /proc, which fills the kernel's caches, and sets room aside for its snapshots.
int64_t RecordersOwnGrowth(const ResultRow& row) {
  int64_t growth = 0;
  for (const ResultRow& owner : row.details) {
    if (owner.Text("process").starts_with("tracerd") && owner.Text("kind") != "tmpfs file")
      growth += owner.Number("growth_bytes");
  }
  return growth;
}

bool HasRisen(const ResultRow& row) {
  constexpr std::string_view kToldElsewhere[] = {"free",   "anon",   "page_cache",
                                                 "dmabuf", "tracer", "swap_cache"};
  if (std::ranges::count(kToldElsewhere, row.Text("category")) != 0) return false;
  const int64_t rise = RiseOf(row) - RecordersOwnGrowth(row);
  if (rise < (IsCache(row) ? 2 : 1) * kLeastRise || row.Number("is_side_effect") != 0) return false;
  // What no counter explains also moves while pages are on their way between two lists.
  const bool may_be_noise =
      row.Text("category") == "unaccounted" &&
      (row.Number("has_all_free_pages") == 0 || row.Number("is_lasting") == 0);
  return !may_be_noise || ExplainedGrowth(row) >= rise / 2;
}

// The kernel fills its caches whenever files are used. Names that were not found are another
// matter.
bool IsMereCache(const ResultRow& row) {
  return IsCache(row) && NameMainThing(row) != "negative dentries";
}

bool IsLoss(const ResultRow& row) {
  return HasRisen(row) && !HasFallenBack(row) && !IsMereCache(row);
}
bool IsGrownCache(const ResultRow& row) {
  return HasRisen(row) && !HasFallenBack(row) && IsMereCache(row);
}
bool IsPeak(const ResultRow& row) {
  return HasRisen(row) && HasFallenBack(row) && !IsMereCache(row);
}

ChartRequest ChartOfGrowth(const ResultRow& row) {
  return {.title = fmt::format("Growth of {}", CategoryInWords(row.Text("category"))),
          .unit = kBytes,
          .points_sql = fmt::format("select ts, category, size - {} from memory_ledger\n"
                                    "where category = '{}'",
                                    row.Number("start_bytes"), row.Text("category")),
          .color_names = {"anon", "shmem"}};
}

ChartRequest ChartOfUsedMemory(const TraceModel& trace) {
  const uint32_t cgroup = trace.focus.cgroup;
  return {.title = cgroup == kNone
                       ? "The machine's used memory"
                       : fmt::format("The memory of {}", trace.strings[trace.cgroups[cgroup].path]),
          .unit = kBytes,
          .points_sql = R"(
-- What is seldom a loss goes on top, where it does not lift the rest.
select ts, category, max(size, 0) from memory_ledger
where category != 'free'
order by ts, category = 'page_cache', category = 'anon', category = 'shmem')",
          .is_stacked = true,
          .color_names = {"anon", "shmem"}};
}

std::optional<std::string> NeedsPageSamples(const TraceModel& trace) {
  if (trace.memory.has_lost_samples)
    return "Events of sampled pages were lost: an owner may be shown with memory that it gave "
           "back.";
  if (trace.memory.sample_interval != 0) return std::nullopt;
  return "No page samples: who took memory that is in no process's RSS is not known.";
}

bool IsAboutRoot(const MetadataRow& row) {
  return row.name == "memory_note" && row.text.starts_with("`adb root`");
}

std::optional<std::string> NeedsRoot(const TraceModel& trace) {
  const auto note = std::ranges::find_if(trace.metadata, IsAboutRoot);
  return note == trace.metadata.end() ? std::nullopt : std::optional(note->text);
}

std::optional<std::string> NeedsWholeInventories(const TraceModel& trace) {
  std::vector<std::string> notes;
  for (const MetadataRow& row : trace.metadata) {
    if (row.name == "memory_note" && !IsAboutRoot(row)) notes.push_back(row.text);
  }
  if (notes.empty()) return std::nullopt;
  return Join(notes, " ");
}

// With a command, the report leads with its total. What no RSS shows must not come after that.
FindingRule RuleFor(const char* kind, Gravity gravity, bool (*applies)(const ResultRow&)) {
  return {.kind = kind,
          .gravity = gravity,
          .limit = 5,
          .applies =
              [=](const ResultRow& row) {
                return applies(row) &&
                       (gravity != Gravity::kAnswer || row.Number("has_command") != 0);
              },
          .repeats =
              [](const ResultRow& row, const Observation& earlier) {
                return earlier.kind.starts_with("memory_") &&
                       earlier.facts.Text("category") == row.Text("category");
              },
          .sentence = DescribeGrowth,
          .weight = RiseOf,
          .chart = ChartOfGrowth};
}

}  // namespace

Finding LedgerFinding() {
  return {
      .id = "ledger",
      .title = "Memory by kind",
      .explanation =
          "Each byte is of one kind. Open a kind to see its owners at the end or, if it fell back, "
          "at its peak. A size with an error is estimated from sampled pages.",
      .sql = kSql,
      .details = {"The main owners of what is in no process's heap, at the end or at its peak",
                  kOwnersSql},
      .evidence_sql = kItemsSql,
      .rules = {RuleFor("memory_growth", Gravity::kAnswer, IsLoss),
                RuleFor("memory_peak", Gravity::kAnswer, IsPeak),
                RuleFor("memory_growth", Gravity::kSerious, IsLoss),
                RuleFor("memory_peak", Gravity::kNotice, IsPeak),
                RuleFor("memory_cache", Gravity::kNotice, IsGrownCache)},
      .lead_chart = ChartOfUsedMemory,
      .needs = {NeedsRoot, NeedsPageSamples, NeedsWholeInventories},
  };
}

}  // namespace tracerd
