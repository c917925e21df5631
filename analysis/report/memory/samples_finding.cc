// The stacks that were taken at events, or by a clock.

#include <fmt/format.h>

#include <set>

#include "analysis/memory/memory_results.h"
#include "analysis/report/finding.h"
#include "base/strings.h"

namespace tracerd {
namespace {

constexpr std::string_view kSql = R"(
with
by_callsite as (
  select event, upid, callsite_id, count(*) as samples
  from perf_sample join thread using (utid)
  where callsite_id is not null
  group by event, upid, callsite_id),

ranked as (
  select event, upid, stack_code(callsite_id) as code, stack_caller(callsite_id) as caller, sum(samples) as samples,
    row_number() over (partition by event order by sum(samples) desc) as rank,
    sum(sum(samples)) over (partition by event) as of_event
  from by_callsite
  group by event, upid, code, caller)

select event, upid, display_name as process, pid, code, caller, samples
from ranked left join process using (upid)
where rank <= 10
order by of_event desc, event, rank
)";

constexpr std::string_view kFlameSql =
    R"(select coalesce(program, thread.name, '?'), callsite_id, count(*)
from perf_sample join thread using (utid) left join process using (upid)
where hex(event) = upper('{}')
group by 1, 2)";

std::vector<FlameGraph> FlameGraphs(const std::vector<ResultRow>& rows) {
  constexpr size_t kMostGraphs = 4;
  std::vector<FlameGraph> graphs;
  std::set<std::string> events;
  for (const ResultRow& row : rows) {
    const std::string event = row.Text("event");
    if (graphs.size() < kMostGraphs && events.insert(event).second)
      graphs.push_back({"Stacks at " + (event.empty() ? "other events" : event),
                        fmt::format(kFlameSql, ToHex(event))});
  }
  return graphs;
}

}  // namespace

Finding SamplesFinding(const MemoryResults& memory) {
  return {
      .id = "stacks",
      .title = "Call stacks of events",
      .explanation =
          "For each event, the ten places with the most samples. The code is the innermost "
          "function outside the kernel and the C library, if there is one.",
      .sql = kSql,
      .row_limit = {40, "places"},
      .is_wanted = !memory.trace.stacks.samples.empty(),
      .flame_graphs = FlameGraphs,
  };
}

}  // namespace tracerd
