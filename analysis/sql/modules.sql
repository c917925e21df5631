-- What INCLUDE PERFETTO MODULE gives. The tables have the names, columns and rows of Perfetto's.
-- A line "-- module NAME" begins each, and one whose name begins with _ is only for the others.

-- module time.conversion
-- Its functions are always there.

-- module _counter_spans
-- A sample lasts until the next, or else until the trace ends. Of a run of equal ones, Perfetto keeps
-- the first two, and the last before a change.
create view _counter_span as
select id, track_id, ts, value,
  coalesce(lead(ts) over in_order, trace_end()) - ts as dur
from (
  select counter.id, track_id, ts, value,
    lag(value) over in_order is value and lag(value, 2) over in_order is value
      and lead(value, 1, value) over in_order is value as is_repeat
  from counter_track join counter on track_id = counter_track.id
  where name in ('cpufreq', 'oom_score_adj')
  window in_order as (partition by track_id order by ts, counter.id))
where not is_repeat
window in_order as (partition by track_id order by ts, id);

-- module slices.with_context
create view thread_slice as
select slice.id, ts, dur, category, slice.name, track_id, track.name as track_name,
  thread.name as thread_name, utid, tid, is_main_thread, process.name as process_name, upid, pid,
  depth, slice.parent_id, slice.arg_set_id, thread_ts, thread_dur
from slice
  join thread_track track on track.id = track_id
  join thread using (utid)
  left join process using (upid);

create view process_slice as
select slice.id, ts, dur, category, slice.name, track_id, track.name as track_name,
  process.name as process_name, upid, pid, depth, slice.parent_id, slice.arg_set_id, thread_ts,
  thread_dur
from slice
  join process_track track on track.id = track_id
  join process using (upid);

create view thread_or_process_slice as
select id, ts, dur, category, name, track_id, track_name, thread_name, utid, tid, process_name,
  upid, pid, depth, parent_id, arg_set_id
from thread_slice
union all
select id, ts, dur, category, name, track_id, track_name, null, null, null, process_name, upid,
  pid, depth, parent_id, arg_set_id
from process_slice;

-- module sched.with_context
create view sched_with_thread_process as
select sched.id, ts, dur, utid, thread.name as thread_name, upid, process.name as process_name, cpu,
  end_state, priority
from sched join thread using (utid) left join process using (upid);

-- module linux.memory.general
-- It has no table of its own for queries.

-- module _process_sizes
-- A row for each moment at which one of a process's four sizes was told, with the latest of each.
create table _process_size as
with told as (
  select upid, ts, name, cast(value as integer) as size, max(counter.id)
  from process_counter_track track join counter on track_id = track.id
  where name in ('mem.rss.anon', 'mem.rss.file', 'mem.rss.shmem', 'mem.swap')
  group by upid, ts, name),
moments as (
  select upid, ts,
    max(size) filter (where name = 'mem.rss.anon') as anon,
    max(size) filter (where name = 'mem.rss.file') as file,
    max(size) filter (where name = 'mem.rss.shmem') as shmem,
    max(size) filter (where name = 'mem.swap') as swap
  from told group by upid, ts),
-- A size and the moments that follow it without one have the same count.
counted as (
  select *, lead(ts) over so_far as next_ts,
    count(anon) over so_far as anons, count(file) over so_far as files,
    count(shmem) over so_far as shmems, count(swap) over so_far as swaps
  from moments window so_far as (partition by upid order by ts))
select upid, ts, coalesce(next_ts, coalesce(end_ts, trace_end()) + 1) - ts as dur,
  max(anon) over (partition by upid, anons) as anon_rss,
  max(file) over (partition by upid, files) as file_rss,
  max(shmem) over (partition by upid, shmems) as shmem_rss,
  max(swap) over (partition by upid, swaps) as swap
from counted join process using (upid)
order by upid, ts;

-- module linux.memory.process
include perfetto module _process_sizes;
create view memory_rss_and_swap_per_process as
select ts, dur, upid, pid, name as process_name, anon_rss, file_rss, shmem_rss,
  anon_rss + file_rss + ifnull(shmem_rss, 0) as rss,
  swap,
  anon_rss + ifnull(swap, 0) as anon_rss_and_swap,
  anon_rss + file_rss + ifnull(shmem_rss, 0) + ifnull(swap, 0) as rss_and_swap
from _process_size join process using (upid);

-- module linux.memory.high_watermark
include perfetto module linux.memory.process;
create view memory_rss_high_watermark_per_process as
with marks as (
  select upid, ts,
    max(ifnull(anon_rss, 0) + ifnull(file_rss, 0) + ifnull(shmem_rss, 0))
      over (partition by upid order by ts) as mark
  from _process_size),
-- As in _counter_span.
rises as (
  select upid, mark, ts from (
    select *, lag(mark, 2) over in_order is mark and lead(mark, 1, mark) over in_order is mark
      as is_repeat
    from marks window in_order as (partition by upid order by ts))
  where not is_repeat)
select ts, coalesce(lead(ts) over (partition by upid order by ts), trace_end()) - ts as dur,
  upid, pid, name as process_name, mark as rss_high_watermark
from rises join process using (upid);

-- module android.memory.process
include perfetto module _counter_spans;
include perfetto module linux.memory.process;
include perfetto module slices.with_context;
-- The system server marks each round in which it gives out scores.
create table _scoring_round as
select marked.id, marked.ts, marked.dur, marked.track_id, thread_name,
  substr(marked.name, length('updateOomAdj_') + 1) as reason, parent.name as parent_name
from thread_slice marked left join slice parent on parent.id = marked.parent_id and parent.dur >= 0
where marked.name glob 'updateOomAdj_*' and process_name = 'system_server';
create index _scoring_round_by_time on _scoring_round (ts);

create table _score_span as
select ts, dur, upid, cast(value as integer) as score,
  (select id from _scoring_round round where round.ts < span.ts order by round.ts desc limit 1)
    as round_id
from _counter_span span join process_counter_track track on track.id = track_id;

create virtual table _score_and_size
  using span_outer_join(_score_span partitioned upid, _process_size partitioned upid);

create table memory_oom_score_with_rss_and_swap_per_process as
select both.ts, both.dur, score,
  case when score < 0 then 'system' when score < 100 then 'foreground'
    when score < 200 then 'bfgs' when score = 200 then 'foreground_service'
    when score < 250 then 'job' when score < 900 then 'background'
    when score >= 900 then 'cached' end as bucket,
  upid, iif(score is null, null, process.name) as process_name, pid,
  round.id as oom_adj_id, round.ts as oom_adj_ts, round.dur as oom_adj_dur,
  round.track_id as oom_adj_track_id, round.thread_name as oom_adj_thread_name,
  substr(reason, 1, instr(reason || '_', '_') - 1) as oom_adj_reason,
  parent_name as oom_adj_trigger,
  anon_rss, file_rss, shmem_rss,
  anon_rss + file_rss + ifnull(shmem_rss, 0) as rss,
  swap,
  anon_rss + ifnull(swap, 0) as anon_rss_and_swap,
  anon_rss + file_rss + ifnull(shmem_rss, 0) + ifnull(swap, 0) as rss_and_swap
from _score_and_size both
  join process using (upid)
  left join _scoring_round round on round.id = round_id;

-- module linux.cpu.frequency
include perfetto module _counter_spans;
create table cpu_frequency_counters as
select span.id, track_id, ts, dur, cast(value as integer) as freq, cpu as ucpu, cpu
from _counter_span span join cpu_counter_track track on track.id = track_id;

-- module linux.cpu.utilization.general
include perfetto module linux.cpu.frequency;
create view _busy_turn as select ts, dur, cpu, utid from sched where utid != 0 and dur >= 0;
create view _cpu_speed as select ts, dur, cpu, freq from cpu_frequency_counters;
create virtual table _turn_and_speed
  using span_left_join(_busy_turn partitioned cpu, _cpu_speed partitioned cpu);
-- A turn has a row for each speed within it.
create table _turn_at_speed as
select ts, dur, cpu, utid, freq, dur * freq / 1000 as millicycles from _turn_and_speed;

-- module linux.cpu.utilization.thread_cpu
include perfetto module linux.cpu.utilization.general;
create view cpu_cycles_per_thread_per_cpu as
select utid, cpu as ucpu, cpu, CYCLES_OF_TURNS from _turn_at_speed group by utid, cpu;

-- module linux.cpu.utilization.thread
include perfetto module linux.cpu.utilization.thread_cpu;
create view cpu_cycles_per_thread as select utid, CYCLES_OF_TURNS from _turn_at_speed group by utid;

-- module linux.cpu.utilization.process
include perfetto module linux.cpu.utilization.thread_cpu;
create view cpu_cycles_per_process as
select upid, CYCLES_OF_TURNS from _turn_at_speed join thread using (utid)
where upid is not null group by upid;

-- module linux.cpu.utilization.system
include perfetto module linux.cpu.utilization.thread_cpu;
create view cpu_cycles as select CYCLES_OF_TURNS from _turn_at_speed;
create view cpu_cycles_per_cpu as
select cpu as ucpu, cpu, CYCLES_OF_TURNS from _turn_at_speed group by cpu;

-- Unlike Perfetto's, it counts a turn in each second that it reaches into.
create view cpu_utilization_per_second as
with recursive piece(second, ts, end_ts) as (
  select ts / 1000000000 * 1000000000, ts, ts + dur from _busy_turn
  union all
  select second + 1000000000, second + 1000000000, end_ts from piece
  where end_ts > second + 1000000000),
busy as (
  select second, sum(min(end_ts, second + 1000000000) - ts) / 1e9 as cpus from piece group by second)
select second as ts, cpus / (select max(cpu) + 1 from sched) as utilization,
  cpus as unnormalized_utilization
from busy;

-- module linux.cpu.utilization.slice
include perfetto module linux.cpu.utilization.general;
include perfetto module slices.with_context;
create index _turn_by_thread on _turn_at_speed (utid, ts);
-- As in Perfetto, only a slice that ran from end to end at known speeds has cycles.
create table cpu_cycles_per_thread_slice as
with counted as (
  select *, (
    select iif(sum(part) = whole_dur, sum(part * freq / 1000), null) from (
      select min(turn.ts + turn.dur, marked.ts + marked.dur) - max(turn.ts, marked.ts) as part,
        freq, marked.dur as whole_dur
      from _turn_at_speed turn
      where turn.utid = marked.utid and turn.ts < marked.ts + marked.dur and freq is not null
        and turn.ts >= (
          select max(ts) from _turn_at_speed where utid = marked.utid and ts <= marked.ts))
    where part > 0) as cycles
  from thread_slice marked)
select id, name, utid, thread_name, upid, process_name, cycles as millicycles,
  cycles / 1000000000 as megacycles
from counted;
