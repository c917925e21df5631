// Processes that were killed for lack of memory: whose limit was reached, and what filled it.

#include <fmt/format.h>

#include "analysis/model/android.h"
#include "analysis/report/finding.h"
#include "analysis/report/memory/kill_text.h"
#include "analysis/report/memory/owner_text.h"
#include "analysis/report/memory/sizes.h"
#include "analysis/report/row_text.h"
#include "analysis/report/time_axis.h"
#include "base/strings.h"

namespace tracerd {
namespace {

constexpr std::string_view kSql = R"(
select victim.upid,
  number as kill,
  (select count(*) from kill) as out_of,
  kill.ts - trace_start() as at_time,
  case killer when 'lmk' then 'low-memory' when 'oom' then 'OOM' else killer end as killer,
  victim.display_name as victim,
  victim.pid,
  nullif(victim.package, victim.display_name) as package,
  kill.importance,
  iif(kill.importance is null, null, oom_score_adj) as oom_score_adj,
  reason,
  coalesce(anon_size, counted_anon) as anon_bytes,
  coalesce(file_size, counted_file) as file_bytes,
  coalesce(shmem_size, counted_shmem) as shmem_bytes,
  counted_swap as swap_bytes,
  grower.display_name as grew_most,
  grower.pid as its_pid,
  grower_growth as by_bytes,
  scope,
  kill.cgroup_id,
  cgroup.path as cgroup,
  container_name(named.path, named.container) as container,
  limit_size as limit_bytes,
  earlier_limit_size as earlier_limit_bytes,
  available_size as available_bytes,
  asker.display_name as triggered_by,
  asker.pid as trigger_pid,
  is_repeat,
  wall_time(kill.ts) as wall_clock
from kill
  join process victim on victim.upid = kill.upid
  left join process grower on grower.upid = grower_upid
  left join process asker on asker.upid = trigger_upid and has_asker
  left join cgroup on cgroup.id = kill.cgroup_id
  left join cgroup named on named.id = coalesce(victim.cgroup_id, kill.cgroup_id)
where number <= 100 or (incident <= 21 and not is_repeat)
order by number
)";

constexpr std::string_view kFillersSql = R"(
select number as kill,
  category,
  size as size_bytes,
  nullif(error, 0) as error_bytes,
  iif(category = 'anon', null, filler.name) as name,
  kind,
  filler.upid,
  iif(processes > 1, program, display_name) as process,
  iif(processes > 1, null, pid) as pid,
  iif(processes > 1, processes, null) as processes,
  nullif(allocator, filler.name) as allocator,
  holders,
  iif(end_ts is null, null, has_exited) as has_exited,
  is_only_holder,
  has_more_names,
  size >= 4 * 1024 * 1024 and number <= 3 as is_notable
from kill_filler filler
  join kill on kill.upid = victim_upid
  left join process on process.upid = filler.upid
order by number, size desc
)";

// After a limit was lowered, the cgroup held more than that.
ResultRow TotalsOfFillers(const ResultRow& row) {
  if (row.IsNull("limit_bytes") || !row.IsNull("earlier_limit_bytes")) return {};
  return {.cells = {{"size_bytes", row.Number("limit_bytes")}}};
}

bool IsFirstUntold(const Kill& kill) {
  return kill.incident == kKillsExplained + 1 && !kill.is_repeat();
}

std::string DescribeUntold(const MemoryResults& memory, const Kill& first) {
  const int64_t count = std::ranges::count_if(
      memory.kills, [](const Kill& kill) { return kill.incident > kKillsExplained; });
  return fmt::format(
      "From {} on there {}, which makes {} in all. The SQL table `kill` lists every one.",
      DescribeMoment(memory, first.ts),
      count == 1 ? "was one more kill" : fmt::format("were {} more kills", FormatCount(count)),
      FormatCount(memory.kills.size()));
}

std::vector<ChartMark> MarkIncident(const MemoryResults& memory, const Kill& first) {
  const TimeAxis axis(memory.trace, memory.window);
  std::vector<ChartMark> marks;
  for (const Kill& kill : memory.kills) {
    if (kill.incident != first.incident || kill.is_of_group || kill.round > kKillsExplained)
      continue;
    const ProcessRow& victim = memory.trace.processes[kill.mark.upid];
    std::string name(memory.trace.strings[victim.display_name]);
    if (name.empty()) name = FormatCount(victim.pid);
    marks.push_back({.time = axis.TimeOf(kill.ts), .label = name + " killed"});
  }
  return marks;
}

// The cgroup's ID is NULL for the machine.
constexpr std::string_view kChartSql = R"(
with recursive within(id) as (
  select {0} union all select cgroup.id from within join cgroup on parent_id = within.id)
select ts, 'heap of ' || program, change from memory_share join process using (upid)
where {0} is null or charged_cgroup_id in within
union all
select ts,
  coalesce(purpose, iif(category = 'shmem', 'shared memory', 'kernel memory'))
    || coalesce(' from ' || program, ''),
  change
from page_sample left join process using (upid)
where ({0} is null or page_sample.cgroup_id in within)
  and category not in ('anon', 'page_cache', 'zram', 'tracer')
  -- Shared memory that is mapped is in the process's own curve.
  and not (category = 'shmem'
    and upid in (select upid from process_memory where peak_shmem > 4 * 1024 * 1024))
order by ts)";

// The kills for one limit have the same chart, so it is drawn once.
ChartRequest ChartOfKill(const TraceModel& trace, const Kill& kill) {
  const bool is_machines = kill.scope == Kill::Scope::kMachine || kill.scope == Kill::Scope::kNodes;
  if (!is_machines && kill.cgroup == kNone) return ChartOfProcess(trace, kill.mark.upid);
  Chart chart = {
      .title = "What filled " + (is_machines ? "the machine" : NameCgroup(trace, kill.cgroup)),
      .unit = kBytes,
      .sql = fmt::format(kChartSql, is_machines ? "null" : std::to_string(kill.cgroup)),
      .is_stacked = true,
      .has_changes = true,
      .color_names = {"heap", "shared memory"},
      .polled_type = PolledTypeOfProcesses(trace),
      .note = "What is in no heap is estimated from samples, and cached files are not drawn."};
  if (kill.limit_size) {
    chart.level = {static_cast<double>(*kill.limit_size),
                   fmt::format("{} {}", is_machines ? "RAM" : "limit", ShowSize(*kill.limit_size))};
  }
  return {chart};
}

std::optional<std::string> NeedsKillEvents(const TraceModel& trace) {
  const bool sees_kernels = WasAnyWatched(trace, {"mark_victim", "lowmemory_kill"});
  const bool sees_lmkds = WasAnyWatched(trace, {"print", "signal_generate", "lowmemory_kill"});
  if (IsFromAndroid(trace) && sees_kernels && !sees_lmkds)
    return "No markers and no signals: a kill by lmkd would not show.";
  if (IsFromAndroid(trace) && !sees_kernels && sees_lmkds)
    return "No mark_victim events: a kill by the kernel would not show, but one by lmkd would.";
  if (sees_kernels) return std::nullopt;
  return "No kill events: a kill for lack of memory would not show.";
}

}  // namespace

Finding KillsFinding(const MemoryResults& memory) {
  const auto kill_of = [&memory](const ResultRow& row) -> auto& {
    return memory.kills[row.Number("kill") - 1];
  };
  return {
      .id = "kills",
      .title = "Kills for lack of memory",
      .column_notes = {{"anon_bytes", "The sizes by kind are what the victim held."},
                       {"grew_most", "Who grew most is of the 10 s before the kill."},
                       {"category", "Open a kill to see what filled the memory."}},
      .sql = kSql,
      .details = {"What filled the memory", kFillersSql, TotalsOfFillers},
      .rules =
          {{.kind = "kill",
            .gravity = Gravity::kFatal,
            .limit = kKillsExplained,
            .applies = [=](const ResultRow& row) { return !kill_of(row).is_repeat(); },
            .sentence =
                [=, &memory](const ResultRow& row) { return DescribeKill(memory, kill_of(row)); },
            .marks = [=,
                      &memory](const ResultRow& row) { return MarkIncident(memory, kill_of(row)); },
            .chart = [=, &memory](
                         const ResultRow& row) { return ChartOfKill(memory.trace, kill_of(row)); }},
           {.kind = "more_kills",
            .gravity = Gravity::kFatal,
            .applies = [=](const ResultRow& row) { return IsFirstUntold(kill_of(row)); },
            .sentence =
                [=, &memory](const ResultRow& row) {
                  return DescribeUntold(memory, kill_of(row));
                }}},
      .needs = {NeedsKillEvents, NeedsProcessSizes(memory)},
  };
}

}  // namespace tracerd
