// The cgroups that used most, their processes, and those that are close to their limits.

#include <fmt/format.h>

#include "analysis/report/finding.h"
#include "analysis/report/memory/sizes.h"
#include "analysis/report/row_text.h"

namespace tracerd {
namespace {

constexpr std::string_view kSql = R"(
with
-- Samples are numbered in the order of time.
extent as materialized (
  select cgroup_id, track.name, min(counter.id) as first_id, max(counter.id) as last_id,
    max(value) as highest
  from cgroup_counter_track track join counter on track_id = track.id
  group by track.id),

-- A cgroup that the first poll did not see was made later, and began with nothing.
reading as (
  select cgroup_id, name, highest, last_sample.value as last,
    iif(first_sample.ts > (select min(ts) from main.counter where id in (select first_id from extent)),
        0, first_sample.value) as first
  from extent
    join main.counter first_sample on first_sample.id = first_id
    join main.counter last_sample on last_sample.id = last_id),

-- A count begins anew with its cgroup, as when a service is restarted.
counted as (
  select cgroup_id, name, sum(iif(value >= earlier, value - earlier, value)) as total
  from (
    select cgroup_id, name, value, lag(value, 1, first) over (partition by track.id order by ts) as earlier
    from cgroup_counter_track track join reading using (cgroup_id, name) join counter on track_id = track.id
    where name in ('events.limit', 'pressure.some_us'))
  group by cgroup_id, name),

summary as (
  select cgroup_id,
    sum(last) filter (where name = 'memory.usage') as usage,
    sum(last - first) filter (where name = 'memory.usage') as change,
    sum(highest) filter (where name = 'memory.usage') as peak,
    nullif(sum(last) filter (where name = 'memory.limit'), 0) as size_limit,
    sum(last) filter (where name = 'memory.anon') as anon,
    sum(last) filter (where name = 'memory.file') as file,
    sum(last) filter (where name = 'memory.shmem') as shmem,
    sum(last) filter (where name = 'memory.kernel') as kernel,
    sum(total) filter (where name = 'events.limit') as times_at_limit,
    (select count(*) from kill join process using (upid)
     where process.cgroup_id = reading.cgroup_id) as kills,
    sum(total) filter (where name = 'pressure.some_us') as stalled_us
  from reading left join counted using (cgroup_id, name)
  group by cgroup_id)

select cgroup_id,
  path as cgroup,
  iif(substr(path, -length(container)) = container, null, container) as container,
  usage as end_bytes,
  change as change_bytes,
  -- It may have been at its limit only between two polls.
  max(peak, iif(times_at_limit > 0 or cgroup.id in (select cgroup_id from kill),
                coalesce(size_limit, 0), 0)) as peak_bytes,
  size_limit as limit_bytes,
  anon as anon_bytes,
  file - coalesce(shmem, 0) as cache_bytes,
  shmem as shmem_bytes,
  kernel as kernel_bytes,
  nullif(times_at_limit, 0) as times_at_limit,
  nullif(kills, 0) as kills,
  iif(stalled_us >= 1000, stalled_us * 1000, null) as stalled_dur
from summary join cgroup on cgroup.id = cgroup_id
where (peak >= 1024 * 1024 or summary.kills > 0) and (path != '/' or size_limit is not null)
order by summary.kills > 0 desc, coalesce(usage - file + shmem > 0.9 * size_limit, 0) desc,
  max(change, peak / 8) desc
limit 20
)";

constexpr std::string_view kProcessesSql = R"(
with recursive
-- Each process, once for its cgroup and once for each above that.
member(cgroup_id, upid) as (
  select cgroup_id, upid from process_memory join process using (upid) where peak_rss > 0
  union all
  select parent_id, upid from member join cgroup on cgroup.id = member.cgroup_id),

ranked as (
  select member.cgroup_id, upid, peak_own_rss, end_size, end_size - start_size as growth, pattern, fate,
    row_number() over (partition by member.cgroup_id order by peak_own_rss desc) as place
  from member join process_memory using (upid))

select path as cgroup,
  upid,
  display_name as process,
  pid,
  peak_own_rss as peak_bytes,
  growth as growth_bytes,
  pattern,
  fate,
  process.cgroup_id = cgroup.id and peak_own_rss >= 16 * 1024 * 1024 as is_notable
from ranked join cgroup on cgroup.id = ranked.cgroup_id join process using (upid)
where place <= 10
order by place
)";

// Cached files fill any cgroup in time, and go when room is needed.
int64_t HeldBy(const ResultRow& row) { return row.Number("end_bytes") - row.Number("cache_bytes"); }

bool IsNearlyFull(const ResultRow& row) {
  return !row.IsNull("limit_bytes") && HeldBy(row) > row.Number("limit_bytes") / 10 * 9;
}

bool RepeatsKill(const ResultRow& row, const Observation& earlier) {
  return earlier.kind == "kill" && earlier.facts.Text("cgroup") == row.Text("cgroup");
}

std::string DescribeNearlyFull(const ResultRow& row) {
  const std::string container = row.Text("container");
  return fmt::format("{} ended close to its {} limit: it held {}, without cached files.",
                     container.empty() ? row.Text("cgroup") : container,
                     ShowValue(row, "limit_bytes"), ShowSize(HeldBy(row)));
}

ChartRequest ChartOfCgroup(const ResultRow& row) {
  return ChartOfSizes(
      row.Text("cgroup"),
      fmt::format("t.id in (select id from cgroup_counter_track where cgroup_id = {})\n"
                  "  and t.name in ('memory.usage', 'memory.limit')",
                  row.Number("cgroup_id")));
}

}  // namespace

Finding CgroupsFinding() {
  return {
      .id = "cgroups",
      .title = "Cgroups",
      .explanation = "Each includes those below it. Open one to see its largest processes.",
      .sql = kSql,
      .details = {"Their largest processes", kProcessesSql},
      .is_wanted = [](const TraceModel& trace) { return !trace.cgroups.empty(); },
      .rules = {{.kind = "cgroup_full",
                 .gravity = Gravity::kWarning,
                 .limit = 3,
                 .applies = IsNearlyFull,
                 .repeats = RepeatsKill,
                 .sentence = DescribeNearlyFull,
                 .chart = ChartOfCgroup}},
  };
}

}  // namespace tracerd
