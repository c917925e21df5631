// Processes that had to free memory themselves before the kernel could give them any.

#include <fmt/format.h>

#include "analysis/memory/memory_results.h"
#include "analysis/report/finding.h"
#include "analysis/report/row_text.h"
#include "base/clock.h"
#include "base/strings.h"

namespace tracerd {
namespace {

constexpr std::string_view kSql = R"(
select upid,
  coalesce(process.display_name, thread.name) as process,
  process.pid,
  count(*) as stalls,
  sum(dur) as total_dur,
  max(dur) as longest_dur
from thread_track track
  join slice on slice.track_id = track.id
  join thread using (utid)
  left join process using (upid)
where track.type = 'reclaim'
  and dur >= 0  -- A stall that had not ended has the duration -1.
group by upid
order by total_dur desc
)";

constexpr int64_t kNotableWait = 10 * kNanosPerMilli;

bool WaitedLong(const ResultRow& row) { return row.Number("total_dur") >= kNotableWait; }

std::string DescribeStalls(const ResultRow& row) {
  return fmt::format("{} waited {} for memory to be reclaimed, in {}.", ShowProcess(row),
                     ShowValue(row, "total_dur"), FormatCount(row.Number("stalls"), "stall"));
}

}  // namespace

Finding ReclaimFinding(const MemoryResults& memory) {
  return {
      .id = "reclaim",
      .title = "Reclaim stalls",
      .explanation = "Time that processes spent freeing memory for their own allocations.",
      .sql = kSql,
      .row_limit = {10, "processes that stalled"},
      .rules = {{.kind = "stalls",
                 .gravity = Gravity::kNotice,
                 .limit = 2,
                 .applies = WaitedLong,
                 // Most of such a wait is no reclaim, so this figure would only mislead.
                 .repeats =
                     [&memory](const ResultRow& row, const Observation& earlier) {
                       return earlier.kind == "cgroup_distress" && !row.IsNull("upid") &&
                              memory.trace.IsInCgroup(
                                  memory.trace.processes[row.Number("upid")].cgroup,
                                  earlier.facts.Number("cgroup_id"));
                     },
                 .sentence = DescribeStalls}},
      .needs = {NeedsAnyEvent({"mm_vmscan_direct_reclaim_begin"},
                              "No reclaim events: stalls would not show.")},
  };
}

}  // namespace tracerd
