// Processes that were killed for lack of memory: whose limit was reached, and what filled it.

#include <fmt/format.h>

#include "analysis/model/android.h"
#include "analysis/model/memory_account.h"
#include "analysis/report/finding.h"
#include "analysis/report/memory/kill_text.h"
#include "analysis/report/memory/sizes.h"
#include "analysis/report/row_text.h"
#include "base/strings.h"

namespace tracerd {
namespace {

constexpr std::string_view kSql = R"(
with recursive
size_counter(name) as (
  values ('mem.rss.anon'), ('mem.rss.file'), ('mem.rss.shmem'), ('mem.swap')),

-- Growth is measured over the 10 s before a kill.
-- `materialized` has SQLite work a step out once, and not again for each use.
listed as materialized (
  select *, ts - 10 * 1000 * 1000 * 1000 as earlier_ts,
    row_number() over (order by ts) as number
  from kill
  order by ts
  limit 100),

-- For each kill at a cgroup's limit, the cgroups that count towards it. If it is not known whose
-- limit it was, the victim's own cgroup is sure to.
within(number, cgroup_id) as (
  select number, coalesce(listed.cgroup_id, process.cgroup_id)
  from listed join process using (upid) where scope = 'cgroup'
  union all
  select number, cgroup.id from within join cgroup on cgroup.parent_id = within.cgroup_id),

-- For each kill, the size counters of every process there that had not exited. The tables in `main`
-- have them all, even if the report is about only some.
live_track as (
  select number, listed.ts as kill_ts, earlier_ts, track.id, track.upid, track.name, process.exec_ts
  from listed, main.process_counter_track track join process on process.upid = track.upid
  where track.name in size_counter and (process.end_ts is null or process.end_ts >= listed.ts)
    and (scope is not 'cgroup' or process.upid = listed.upid
      or (number, process.cgroup_id) in within)),

-- Each of those counters at the kill, and earlier. A program that began in between is taken at
-- zero. Another with no sample so early is taken at its first, which is what a fork gave it.
held as materialized (
  select number, upid, name,
    (select value from main.counter where track_id = live_track.id and ts <= kill_ts
     order by ts desc limit 1) as size,
    coalesce(
      iif(exec_ts between earlier_ts and kill_ts, 0, null),
      (select value from main.counter where track_id = live_track.id and ts <= earlier_ts
       order by ts desc limit 1),
      (select value from main.counter where track_id = live_track.id order by ts limit 1)
    ) as earlier_size
  from live_track),

-- File pages don't count, since the kernel can drop them.
growth as (
  select number, upid, sum(size - earlier_size) as size
  from held
  where name != 'mem.rss.file'
  group by number, upid),

-- SQLite takes `upid` from the row that has the maximum. Less than a MiB explains no kill.
most_growth as (
  select number, upid, max(size) as size
  from growth
  where size >= 1024 * 1024
  group by number),

held_by_victim as (
  select number,
    sum(size) filter (where name = 'mem.rss.anon') as anon,
    sum(size) filter (where name = 'mem.rss.file') as file,
    sum(size) filter (where name = 'mem.rss.shmem') as shmem,
    sum(size) filter (where name = 'mem.swap') as swap
  from listed join held using (number, upid)
  group by number)

-- The sizes in the kill's own event are exact. The counters stand in where it has none.
select victim.upid,
  number as kill,
  (select count(*) from kill) as out_of,
  listed.ts - trace_start() as at_time,
  case killer when 'lmk' then 'low-memory' when 'oom' then 'OOM' else killer end as killer,
  victim.display_name as victim,
  victim.pid,
  nullif(victim.package, victim.display_name) as package,
  listed.importance,
  iif(listed.importance is null, null, oom_score_adj) as oom_score_adj,
  reason,
  coalesce(anon_size, anon) as anon_bytes,
  coalesce(file_size, file) as file_bytes,
  coalesce(shmem_size, shmem) as shmem_bytes,
  swap as swap_bytes,
  grower.display_name as grew_most,
  grower.pid as its_pid,
  most_growth.size as by_bytes,
  scope,
  listed.cgroup_id,
  cgroup.path as cgroup,
  iif(substr(cgroup.path, -length(container)) = container, null, container) as container,
  limit_size as limit_bytes,
  earlier_limit_size as earlier_limit_bytes,
  available_size as available_bytes,
  asker.display_name as triggered_by,
  asker.pid as trigger_pid,
  -- For the same reason as the kill before: of the same program, or of a whole cgroup at once.
  coalesce(listed.ts - lag(listed.ts) over same_limit
    < iif(victim.program = lag(victim.program) over same_limit, 10e9, 1e8), 0)
    and scope is not null and killer != 'lmk' as is_repeat,
  wall_time(listed.ts) as wall_clock
from listed
  join process victim on victim.upid = listed.upid
  left join held_by_victim using (number)
  left join most_growth using (number)
  left join process grower on grower.upid = most_growth.upid
  left join cgroup on cgroup.id = listed.cgroup_id
  -- Someone outside who lowers a cgroup's limit has asked for no memory.
  left join process asker on asker.upid = trigger_upid and killer = 'oom'
    and (scope is not 'cgroup' or asker.upid = listed.upid or (number, asker.cgroup_id) in within)
window same_limit as (partition by killer, scope, listed.cgroup_id order by number)
order by number
)";

constexpr std::string_view kFillersSql = R"(
with numbered as (select upid, row_number() over (order by ts) as number from kill)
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
  -- Others that are killed with it end a moment earlier.
  end_ts < filler.ts - 1e8 as has_exited,
  is_only_holder,
  has_more_names,
  size >= 4 * 1024 * 1024 and number <= 3 as is_notable
from kill_filler filler
  join numbered on numbered.upid = victim_upid
  left join process on process.upid = filler.upid
order by number, size desc
)";

constexpr int64_t kKillsTold = MemoryAccount::kKillsExplained;

bool IsFirstUntold(const ResultRow& row) { return row.Number("kill") == kKillsTold + 1; }

std::string DescribeUntold(const ResultRow& row) {
  return fmt::format(
      "From {} on there {}, which makes {} in all. The SQL table `kill` lists every one.",
      ShowValue(row, "at_time"),
      row.Number("out_of") == kKillsTold + 1
          ? "was one more kill"
          : fmt::format("were {} more kills", FormatCount(row.Number("out_of") - kKillsTold)),
      ShowValue(row, "out_of"));
}

ChartMark MarkKill(const ResultRow& row) {
  std::string victim = row.Text("victim");
  if (victim.empty()) victim = ShowValue(row, "pid");
  return {.time = row.Number("at_time"), .label = victim + " killed"};
}

// The kills for one limit have the same chart, so it is drawn once.
ChartRequest ChartOfKill(const ResultRow& row) {
  const bool is_machines = row.Text("scope") == "machine";
  if (!is_machines && row.IsNull("cgroup_id")) return ChartOfProcess(row, "victim");
  const std::string is_within = is_machines ? "1" : "cgroup_id in within";
  ChartRequest chart = {
      .title = is_machines ? "What filled the machine" : "What filled " + NameCgroupOfKill(row),
      .unit = kBytes,
      .points_sql = fmt::format(R"(
with recursive within(id) as (
  select {1} union all select cgroup.id from within join cgroup on parent_id = within.id)
select ts, 'heap of ' || program, change from memory_share join process using (upid) where {0}
union all
select ts,
  coalesce(purpose, iif(category = 'shmem', 'shared memory', 'kernel memory'))
    || coalesce(' from ' || program, ''),
  change
from (select * from page_sample where {0}) left join process using (upid)
where category not in ('anon', 'page_cache', 'zram', 'tracer')
  -- Shared memory that is mapped is in the process's own curve.
  and not (category = 'shmem'
    and upid in (select upid from process_memory where peak_shmem > 4 * 1024 * 1024))
order by ts)",
                                is_within, row.Number("cgroup_id")),
      .is_stacked = true,
      .has_changes = true,
      .color_names = {"heap", "shared memory"}};
  if (!row.IsNull("limit_bytes")) {
    chart.level = {
        static_cast<double>(row.Number("limit_bytes")),
        fmt::format("{} {}", is_machines ? "RAM" : "limit", ShowValue(row, "limit_bytes"))};
  }
  return chart;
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

Finding KillsFinding() {
  return {
      .id = "kills",
      .title = "Kills for lack of memory",
      .explanation =
          "Whose limit was reached, what each victim held, and whose RSS there grew most in the 10 "
          "s "
          "before. Open a kill to see what filled the memory.",
      .sql = kSql,
      .details = {"What filled the memory", kFillersSql},
      .rules = {{.kind = "kill",
                 .gravity = Gravity::kFatal,
                 .limit = kKillsTold,
                 .sentence = DescribeKill,
                 .mark = MarkKill,
                 .chart = ChartOfKill},
                {.kind = "more_kills",
                 .gravity = Gravity::kFatal,
                 .applies = IsFirstUntold,
                 .sentence = DescribeUntold}},
      .needs = {NeedsKillEvents, NeedsProcessSizes},
  };
}

}  // namespace tracerd
