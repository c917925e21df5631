// The longest single stalls, with their chains of wakers and a timeline around each.

#include <fmt/format.h>

#include "analysis/report/row_text.h"
#include "analysis/report/stalls/findings.h"
#include "analysis/report/stalls/stall_text.h"
#include "analysis/stalls/activity.h"

namespace tracerd {
namespace {

constexpr std::string_view kSql = R"(
select stall.id as stall_id,
  link.thread,
  link.kind,
  longest_ts - start_ts as start_time,
  longest_dur as length_dur,
  link.cpu,
  link.detail,
  link.culprit
from stall join stall_chain link on stall_id = stall.id and depth = 0, trace_bounds
where stall.id in (select stall_id from stall_timeline)
order by stall.id
)";

constexpr std::string_view kChainSql = R"(
select stall_id, stall.thread as stalled, depth, link.thread as waker, link.kind,
  link.dur as total_dur, link.cpu, link.detail, link.culprit, 1 as is_notable
from stall_chain link join stall on stall.id = stall_id
-- Of a long chain, the first two links and the last.
where depth > 0 and (depth <= 2 or depth = (select max(depth) from stall_chain where stall_id = stall.id))
order by stall_id, depth
)";

constexpr std::string_view kBarsSql = R"(
select stall_id, lane, ts - start_ts as start_time, dur, label from stall_timeline, trace_bounds
)";

std::vector<Timeline> DrawTimelines(const std::vector<ResultRow>& rows) {
  std::vector<Timeline> timelines;
  for (const ResultRow& row : rows) {
    Timeline& timeline = timelines.emplace_back();
    timeline.title =
        fmt::format("{}: {}, {} from {}", row.Text("thread"), KindInWords(row.Text("kind")),
                    ShowValue(row, "length_dur"), ShowValue(row, "start_time"));
    timeline.marked_time = row.Number("start_time");
    timeline.marked_dur = row.Number("length_dur");
    for (const std::string_view kind : kActivityNames)
      timeline.color_names.push_back(KindInWords(kind));
    timeline.faint_names = {KindInWords(NameOf(Activity::kSleep)), "idle"};
    for (const ResultRow& bar : row.evidence) {
      timeline.bars.push_back({.lane = bar.Text("lane"),
                               .time = bar.Number("start_time"),
                               .dur = bar.Number("dur"),
                               .label = KindInWords(bar.Text("label"))});
    }
  }
  return timelines;
}

}  // namespace

Finding LongestStallsFinding() {
  return {.id = "longest",
          .title = "The longest stalls",
          .explanation =
              "A timeline has the stalled thread, those that it waited for, and the CPUs "
              "that the last of them wanted. The stall itself is framed.",
          .sql = kSql,
          .details = {"Whom they waited for, and what those did meanwhile", kChainSql},
          .evidence_sql = kBarsSql,
          .timelines = DrawTimelines};
}

}  // namespace tracerd
