// Processes that were killed for lack of memory: what each held, and who grew most just before.

#include <fmt/format.h>

#include <utility>

#include "analysis/report/finding.h"
#include "analysis/report/memory/sizes.h"
#include "analysis/report/row_text.h"
#include "base/clock.h"
#include "base/strings.h"

namespace tracerd {
namespace {

constexpr std::string_view kSql = R"(
with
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

-- For each kill, the size counters of every process that had not exited. The tables in `main`
-- have them all, even if the report is about only some.
live_track as (
  select number, listed.ts as kill_ts, earlier_ts, track.id, track.upid, track.name, process.exec_ts
  from listed, main.process_counter_track track join process on process.upid = track.upid
  where track.name in size_counter and (process.end_ts is null or process.end_ts >= listed.ts)),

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
  iif(killer = 'lmk', 'low-memory', 'OOM') as killer,
  victim.display_name as victim,
  victim.pid,
  coalesce(anon_size, anon) as anon_bytes,
  coalesce(file_size, file) as file_bytes,
  coalesce(shmem_size, shmem) as shmem_bytes,
  swap as swap_bytes,
  grower.display_name as grew_most,
  grower.pid as its_pid,
  most_growth.size as by_bytes,
  wall_time(listed.ts) as wall_clock
from listed
  join process victim on victim.upid = listed.upid
  left join held_by_victim using (number)
  left join most_growth using (number)
  left join process grower on grower.upid = most_growth.upid
order by number
)";

constexpr int64_t kKillsTold = 20;
// As in the query.
constexpr int64_t kGrowthSpan = 10 * kNanosPerSecond;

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
    const char* const when =
        row.Number("at_time") < kGrowthSpan ? "Until then" : "In the 10 s before";
    sentence += fmt::format(" {}, {} grew most, by {}.", when, grower, ShowValue(row, "by_bytes"));
  }
  return sentence;
}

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
                 .limit = kKillsTold,
                 .sentence = DescribeKill,
                 .mark = MarkKill},
                {.kind = "more_kills",
                 .gravity = Gravity::kFatal,
                 .applies = IsFirstUntold,
                 .sentence = DescribeUntold}},
      .charts = ChartsOfVictims,
      .needs = {NeedsAnyEvent({"mark_victim", "lowmemory_kill"},
                              "No kill events: a kill for lack of memory would not show."),
                NeedsProcessSizes},
  };
}

}  // namespace tracerd
