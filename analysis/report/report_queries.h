// The SQL behind the report's sections.

#ifndef TRACERD_ANALYSIS_REPORT_REPORT_QUERIES_H_
#define TRACERD_ANALYSIS_REPORT_REPORT_QUERIES_H_

#include <string_view>

namespace tracerd {

inline constexpr std::string_view kSystemSql = R"(with span as (
  select track_id, min(id) as first_id, max(id) as last_id, min(value) as low, max(value) as high
  from counter where track_id in (
    select id from counter_track
    where type = 'heap' or (type = 'meminfo' and name in (
      'MemAvailable', 'MemFree', 'AnonPages', 'Cached', 'Shmem', 'Slab', 'SwapFree')))
  group by track_id having high > 0)
select t.name as counter, a.value as start_bytes, z.value as end_bytes,
  z.value - a.value as change_bytes, low as lowest_bytes, high as highest_bytes
from span join counter_track t on t.id = span.track_id
  join counter a on a.id = first_id join counter z on z.id = last_id
order by t.id)";

inline constexpr std::string_view kPeakSql =
    R"(select upid, p.name as process, p.pid, peak_rss as peak_bytes,
  peak_ts - trace_start() as at_time, peak_anon as anon_bytes, peak_file as file_bytes,
  peak_shmem as shmem_bytes, peak_swap as swap_bytes, pattern,
  p.end_ts - trace_start() as exited_time
from process_memory join process p using (upid)
where peak_rss > 0 order by peak_rss desc limit 10)";

inline constexpr std::string_view kGrowthSql =
    R"(select upid, p.name as process, p.pid, end_size - start_size as growth_bytes,
  start_size as from_bytes, end_size as to_bytes, m.end_ts - m.start_ts as over_dur, pattern,
  leak_rate * 60 as leak_per_minute_bytes, p.end_ts - trace_start() as exited_time
from process_memory m join process p using (upid)
where pattern = 'leak' or end_size - start_size >= 2097152
order by pattern = 'leak' desc, growth_bytes desc limit 10)";

inline constexpr std::string_view kBufferSql =
    R"(select kind, exporter, p.name as allocator, p.pid as allocator_pid,
  p.end_ts - trace_start() as allocator_exited_time, holders, count(*) as buffers,
  sum(size) as size_bytes, trace_end() - min(ts) as oldest_dur
from dmabuf left join thread using (utid) left join process p using (upid)
where free_ts is null
group by kind, exporter, upid, holders order by size_bytes desc limit 20)";

inline constexpr std::string_view kKillSql = R"(with kill as materialized (
  select ts, name, ref as victim from instants
  where name in ('mem.oom_kill', 'mem.lmk') order by ts limit 20),
held as materialized (
  select kill.ts, t.upid, t.name,
    (select value from counter where track_id = t.id and ts <= kill.ts
     order by ts desc limit 1) as size,
    coalesce((select value from counter where track_id = t.id and ts <= kill.ts - 10000000000
              order by ts desc limit 1),
      iif(coalesce(p.start_ts, -1) < trace_start(),
          (select value from counter where track_id = t.id order by ts limit 1), 0)) as earlier
  from kill, process_counter_track t join process p using (upid)
  where t.name in ('mem.rss.anon', 'mem.rss.file', 'mem.rss.shmem', 'mem.swap')
    and coalesce(p.end_ts, kill.ts) >= kill.ts),
growth as (
  select ts, upid, sum(size - earlier) as size from held
  where name != 'mem.rss.file' group by ts, upid),
most as (select ts, upid, max(size) as size from growth where size > 0 group by ts)
select v.upid, kill.ts - trace_start() as at_time,
  iif(kill.name = 'mem.lmk', 'low-memory', 'OOM') as killer, v.name as victim, v.pid,
  sum(held.size) filter (where held.name = 'mem.rss.anon') as anon_bytes,
  sum(held.size) filter (where held.name = 'mem.rss.file') as file_bytes,
  sum(held.size) filter (where held.name = 'mem.rss.shmem') as shmem_bytes,
  sum(held.size) filter (where held.name = 'mem.swap') as swap_bytes,
  g.name as grew_most, g.pid as its_pid, most.size as by_bytes
from kill join process v on v.upid = victim
  left join held on held.ts = kill.ts and held.upid = victim
  left join most on most.ts = kill.ts left join process g on g.upid = most.upid
group by kill.ts, victim order by kill.ts)";

// The kernel turns a fatal signal that dumps no core into SIGKILL before it is delivered.
// Perfetto's traces lack sa_handler, so there only that is known to be fatal.
inline constexpr std::string_view kSignalSql = R"(with delivery as materialized (
  select upid, extract_arg(arg_set_id, 'sig') as sig,
    coalesce(extract_arg(arg_set_id, 'sa_handler') = 0, extract_arg(arg_set_id, 'sig') = 9)
      as is_default, min(ts) as first_ts, max(ts) as last_ts
  from ftrace_event e join thread using (utid) where e.name = 'signal_deliver' group by 1, 2, 3),
sent as materialized (
  select g.ts, g.sig, g.code, g.utid as sender, t.upid, t.name, t.tid
  from "signal/signal_generate" g cross join instants i on i.ts = g.ts
    cross join thread t on t.utid = i.ref
  where +i.name = 'signal_generate' and g.result = 0 and g.sig not between 17 and 23
    and g.sig != 28)
select sent.upid, min(sent.ts) - trace_start() as at_time, sig as signal,
  coalesce(v.name, sent.name) as victim, coalesce(v.pid, sent.tid) as pid,
  iif(code > 0, 'the kernel', coalesce(p.name, t.name)) as sender,
  iif(code > 0, null, coalesce(p.pid, t.tid)) as sender_pid
from sent left join process v on v.upid = sent.upid
  join thread t on t.utid = sender left join process p on p.upid = t.upid
where sig = 9 or (
  exists (select 1 from delivery d where d.upid = sent.upid and is_default
    and first_ts >= sent.ts
    and (d.sig = sent.sig or (d.sig = 9 and first_ts - sent.ts < 100000000)))
  and not exists (select 1 from delivery d where d.upid = sent.upid and not is_default
    and d.sig = sent.sig and last_ts >= sent.ts))
group by sent.upid, coalesce(v.pid, sent.tid) order by at_time limit 50)";

inline constexpr std::string_view kAllocationSql =
    R"(select gfp_flags_str(gfp_flags) as gfp_flags, page_order as "order",
  count as allocations, count << page_order as pages
from page_allocation order by pages desc limit 10)";

inline constexpr std::string_view kReclaimSql =
    R"(select upid, coalesce(p.name, thread.name) as process, p.pid,
  count(*) as stalls, sum(dur) as total_dur, max(dur) as longest_dur
from thread_track t join slice on slice.track_id = t.id
  join thread using (utid) left join process p using (upid)
where t.type = 'reclaim' and dur >= 0
group by upid order by total_dur desc limit 10)";

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_REPORT_QUERIES_H_
