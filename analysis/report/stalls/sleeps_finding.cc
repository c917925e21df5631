// The chosen processes' longest sleeps. Nothing tells whether those were waits for work.

#include "analysis/report/stalls/findings.h"

namespace tracerd {
namespace {

constexpr std::string_view kSql = R"(
with sleeps as (
select sleeper.upid,
  sleeper.name as thread,
  sleeper.tid,
  ts - trace_start() as start_time,
  max(dur) as length_dur,
  iif(kind = 'sleep', detail, 'within a request to ' || detail) as call,
  waker.name as woken_by,
  waker.tid as its_tid,
  not exists (select 1 from thread_state where utid = sleeper.utid) as never_woke
from thread_activity
  join thread sleeper using (utid)
  left join thread waker on waker.utid = waker_utid
where kind in ('sleep', 'mid_request') and dur >= 10 * 1000 * 1000
group by sleeper.utid, detail, waker_utid)
select upid, thread, tid, start_time, length_dur, call, woken_by, its_tid
from sleeps
-- The threads that slept throughout take every other row, or they would leave none for the rest.
order by row_number() over (partition by never_woke order by length_dur desc), never_woke
)";

}  // namespace

Finding LongestSleepsFinding(const Window& window) {
  return {.id = "sleeps",
          .title = "The longest sleeps, which may be idle time",
          .explanation = "For each thread, call and waker, the longest.",
          .column_notes = {{"woken_by",
                            "One without a waker was ended by a timer, a device or the network, or "
                            "had not ended."}},
          .sql = kSql,
          .row_limit = {20, "sleeps"},
          .is_wanted = !window.chosen.empty()};
}

}  // namespace tracerd
