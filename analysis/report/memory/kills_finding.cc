// Processes that were killed for lack of memory: what each held, and who grew most just before.

#include <fmt/format.h>

#include <utility>

#include "analysis/report/finding.h"
#include "analysis/report/memory/sizes.h"
#include "analysis/report/row_text.h"
#include "base/strings.h"

namespace tracerd {
namespace {

constexpr std::string_view kSql = R"(
with
size_counter(name) as (
  values ('mem.rss.anon'), ('mem.rss.file'), ('mem.rss.shmem'), ('mem.swap')),

-- Growth is measured over the 10 s before a kill.
-- `materialized` has SQLite work a step out once, and not again for each use.
kill as materialized (
  select ts, ts - 10 * 1000 * 1000 * 1000 as earlier_ts, ref as victim_upid,
    iif(name = 'mem.lmk', 'low-memory', 'OOM') as killer
  from instants
  where name in ('mem.oom_kill', 'mem.lmk')
  order by ts
  limit 20),

-- For each kill, the size counters of every process that had not exited.
live_track as (
  select kill.ts as kill_ts, kill.earlier_ts, track.id, track.upid, track.name,
    coalesce(process.start_ts, -1) < trace_start() as is_older_than_trace
  from kill, process_counter_track track join process using (upid)
  where track.name in size_counter and (process.end_ts is null or process.end_ts >= kill.ts)),

-- Each of those counters at the kill, and earlier. Where there is no sample so early, a process
-- that is older than the trace is taken at its first sample, and a new one at zero.
held as materialized (
  select kill_ts, upid, name,
    (select value from counter where track_id = live_track.id and ts <= kill_ts
     order by ts desc limit 1) as size,
    coalesce(
      (select value from counter where track_id = live_track.id and ts <= earlier_ts
       order by ts desc limit 1),
      iif(is_older_than_trace,
          (select value from counter where track_id = live_track.id order by ts limit 1),
          0)) as earlier_size
  from live_track),

-- File pages don't count, since the kernel can drop them.
growth as (
  select kill_ts, upid, sum(size - earlier_size) as size
  from held
  where name != 'mem.rss.file'
  group by kill_ts, upid),

-- SQLite takes `upid` from the row that has the maximum.
most_growth as (
  select kill_ts, upid, max(size) as size
  from growth
  where size > 0
  group by kill_ts)

select victim.upid,
  kill.ts - trace_start() as at_time,
  kill.killer,
  victim.name as victim,
  victim.pid,
  sum(held.size) filter (where held.name = 'mem.rss.anon') as anon_bytes,
  sum(held.size) filter (where held.name = 'mem.rss.file') as file_bytes,
  sum(held.size) filter (where held.name = 'mem.rss.shmem') as shmem_bytes,
  sum(held.size) filter (where held.name = 'mem.swap') as swap_bytes,
  grower.name as grew_most,
  grower.pid as its_pid,
  most_growth.size as by_bytes
from kill
  join process victim on victim.upid = victim_upid
  left join held on held.kill_ts = kill.ts and held.upid = victim_upid
  left join most_growth on most_growth.kill_ts = kill.ts
  left join process grower on grower.upid = most_growth.upid
group by kill.ts, victim_upid
order by kill.ts
)";

// Such as "300.0 MiB anonymous", for each kind of which the victim held a MiB or more.
std::vector<std::string> ListHoldings(const ResultRow& row) {
  constexpr std::pair<const char*, const char*> kKinds[] = {{"anon_bytes", "anonymous"},
                                                            {"file_bytes", "file"},
                                                            {"shmem_bytes", "shared"},
                                                            {"swap_bytes", "swapped"}};
  std::vector<std::string> holdings;
  for (const auto& [column, kind] : kKinds) {
    if (row.Number(column) >= kMebibyte) holdings.push_back(ShowValue(row, column) + " " + kind);
  }
  return holdings;
}

std::string DescribeKill(const ResultRow& row) {
  std::string sentence = fmt::format("The {} killer killed {} at {}.", row.Text("killer"),
                                     ShowProcess(row, "victim"), ShowValue(row, "at_time"));
  const std::vector<std::string> holdings = ListHoldings(row);
  if (!holdings.empty()) sentence += fmt::format(" It held {}.", Join(holdings, ", "));
  if (row.Number("by_bytes") != 0) {
    const bool victim_grew_most = row.Number("its_pid") == row.Number("pid");
    const std::string grower = victim_grew_most ? "it" : ShowProcess(row, "grew_most", "its_pid");
    sentence += fmt::format(" In the 10 s before, {} grew most, by {}.", grower,
                            ShowValue(row, "by_bytes"));
  }
  return sentence;
}

ChartMark MarkKill(const ResultRow& row) {
  std::string victim = row.Text("victim");
  if (victim.empty()) victim = ShowValue(row, "pid");
  return {.time = row.Number("at_time"), .label = victim + " killed"};
}

std::vector<ChartRequest> ChartsOfVictims(const std::vector<ResultRow>& rows) {
  std::vector<ChartRequest> charts;
  charts.reserve(rows.size());
  for (const ResultRow& row : rows) charts.push_back(ChartOfProcess(row, "victim"));
  return charts;
}

}  // namespace

Finding KillsFinding() {
  return {
      .id = "kills",
      .title = "Kills for lack of memory",
      .explanation = "What each victim held, and who grew most in the 10 s before.",
      .sql = kSql,
      .rules = {{.kind = "kill",
                 .gravity = Gravity::kFatal,
                 .limit = 20,
                 .sentence = DescribeKill,
                 .mark = MarkKill}},
      .charts = ChartsOfVictims,
      .needs = {NeedsAnyEvent({"mark_victim", "lowmemory_kill"},
                              "No kill events: a kill for lack of memory would not show."),
                NeedsProcessSizes},
  };
}

}  // namespace tracerd
