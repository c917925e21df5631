// All the time of the threads that lost the most.

#include "analysis/report/stalls/findings.h"

namespace tracerd {
namespace {

constexpr std::string_view kSql = R"(
select upid,
  thread.name as thread,
  thread.tid,
  process.pid,
  sum(dur) filter (where kind = 'running') as running_dur,
  sum(dur) filter (where kind = 'cpu_wait') as cpu_wait_dur,
  sum(dur) filter (where kind = 'cpu_quota') as cpu_quota_dur,
  sum(dur) filter (where kind = 'interrupts') as interrupts_dur,
  sum(dur) filter (where kind = 'reclaim') as reclaim_dur,
  sum(dur) filter (where kind = 'compaction') as compaction_dur,
  sum(dur) filter (where kind = 'file_fault') as file_fault_dur,
  sum(dur) filter (where kind = 'swap_fault') as swap_fault_dur,
  sum(dur) filter (where kind = 'block_io') as block_io_dur,
  sum(dur) filter (where kind = 'lock') as lock_dur,
  sum(dur) filter (where kind = 'binder') as binder_dur,
  sum(dur) filter (where kind = 'sync') as sync_dur,
  sum(dur) filter (where kind = 'backpressure') as backpressure_dur,
  sum(dur) filter (where kind = 'gil') as gil_dur,
  sum(dur) filter (where kind = 'system_call') as system_call_dur,
  sum(dur) filter (where kind = 'page_faults') as page_faults_dur,
  sum(dur) filter (where kind = 'reply') as reply_dur,
  sum(dur) filter (where kind = 'mid_request') as mid_request_dur,
  sum(dur) filter (where kind = 'blocked') as blocked_dur,
  sum(dur) filter (where kind = 'sleep') as sleep_dur
from thread_time join thread using (utid) left join process using (upid)
where is_reported
group by utid
order by sum(dur) filter (where kind not in ('running', 'sleep', 'reply', 'mid_request')) desc
)";

}  // namespace

Finding ThreadTimesFinding() {
  return {.id = "threads",
          .title = "Where each thread's time went",
          .explanation = "Those that were stalled for longest.",
          .sql = kSql,
          .row_limit = {15, "threads"},
          .is_main = true};
}

}  // namespace tracerd
