// How memory went: the ledger, the holders, the cgroups, and the time spent waiting for it.

#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/history/history_tables.h"
#include "analysis/report/history/history_findings.h"

namespace tracerd::history {
namespace {

const ChartUnit kBytesUnit = {.name = "B", .is_binary = true};

constexpr std::string_view kLedgerSql = R"(
select name as category, start_value as start_bytes, end_value as end_bytes,
       end_value - start_value as change_bytes, peak_value as peak_bytes,
       datetime(peak_ts / 1000000000, 'unixepoch') as peaked_utc
from series where topic = 'category' and peak_value >= 1024 * 1024
order by name = 'free', peak_value desc
)";

constexpr std::string_view kHoldersSql = R"(
select id as series_id, name as holder, note as what, start_value as start_bytes, nullif(end_value, 0) as end_bytes,
       peak_value as peak_bytes, datetime(peak_ts / 1000000000, 'unixepoch') as peaked_utc,
       coalesce(container, nullif(cgroup, '/')) as cgroup
from series where topic in ('program', 'thing', 'cache') and figure = 'size'
-- Caches fill whatever is free, so they count for less.
order by peak_value / iif(topic = 'cache', 4, 1) desc
)";

constexpr std::string_view kCgroupsSql = R"(
select cgroup, container,
       max(start_value) filter (where figure = 'size') as start_bytes,
       nullif(max(end_value) filter (where figure = 'size'), 0) as end_bytes,
       max(peak_value) filter (where figure = 'size') as peak_bytes,
       max(peak_value) filter (where figure = 'working_set') as peak_working_set_bytes,
       max(coalesce(end_value, peak_value)) filter (where figure = 'limit') as limit_bytes,
       nullif(max(peak_value) filter (where figure = 'some_stall') / 10, 0) as worst_stall_percent
from series where topic = 'cgroup'
group by cgroup
order by peak_working_set_bytes > limit_bytes * 0.9 is true desc, peak_bytes desc
)";

constexpr std::string_view kPressureSql = R"(
select iif(figure = 'some_stall', 'some tasks', 'all tasks') as waiting,
       peak_value / 10 as worst_percent, datetime(peak_ts / 1000000000, 'unixepoch') as at_utc
from series where topic = 'machine' and figure in ('some_stall', 'full_stall') and peak_value >= 10
)";

std::vector<ChartRequest> ChartLargestHolders(const std::vector<ResultRow>& rows) {
  constexpr size_t kMostCurves = 8;
  std::vector<int64_t> ids;
  for (const ResultRow& row : std::span(rows).first(std::min(rows.size(), kMostCurves)))
    ids.push_back(row.Number("series_id"));
  const std::string sql = fmt::format(
      "select ts, name || coalesce(' in ' || nullif(cgroup, '/'), ''), coalesce(value, 0)\n"
      "from reading where series_id in ({}) order by ts",
      fmt::join(ids, ", "));
  return {{{.title = "The largest holders", .unit = kBytesUnit, .sql = sql}}};
}

std::vector<ChartRequest> ChartPressure(const std::vector<ResultRow>& /*rows*/) {
  return {
      {{.title = "Time spent waiting for memory",
        .unit = {.name = "%", .size = 10},
        .sql = "select ts, figure, coalesce(highest, 0) from reading\n"
               "where figure in ('some_stall', 'full_stall') and topic = 'machine' order by ts"}}};
}

ChartRequest ChartOfLedger(const HistoryView& view) {
  const std::string whose = view.cgroup.empty()
                                ? "The machine's memory, with its caches"
                                : "The memory of " + NameCgroups(view).NameOrPath(view.cgroup);
  return {{.title = whose,
           .unit = kBytesUnit,
           .sql = "select ts, category, max(coalesce(size, 0), 0) from memory_ledger\n"
                  "where category != 'free'",
           .is_stacked = true,
           .color_names = {"anon", "shmem"},
           .top_names = {"shmem", "anon", "page_cache"}}};
}

}  // namespace

ChartRequest ChartOfSeries(const HistoryView& view, std::string title,
                           const std::vector<SeriesKey>& keys) {
  std::vector<int64_t> ids;
  ids.reserve(keys.size());
  for (const SeriesKey& key : keys) ids.push_back(FindSeriesId(view.course, key));
  return {
      {.title = std::move(title),
       .unit = kBytesUnit,
       .sql = fmt::format("select ts, coalesce(part, figure), coalesce(highest, 0) from reading\n"
                          "where series_id in ({}) order by ts",
                          fmt::join(ids, ", "))}};
}

std::vector<Finding> ListCourseFindings(const HistoryView& view) {
  return {{.id = "ledger",
           .title = "Memory by kind",
           .explanation = "Each byte is of one kind. Kinds that never reached 1 MiB are left out.",
           .sql = kLedgerSql,
           .lead_chart = ChartOfLedger(view)},
          {.id = "holders",
           .title = "Largest holders",
           .explanation = "By their peaks.",
           .column_notes =
               {{"end_bytes",
                 "One without a size at some time was not there, or was too small to be kept."}},
           .sql = kHoldersSql,
           .row_limit = {100, "holders"},
           .is_main = true,
           .charts = ChartLargestHolders},
          {.id = "cgroups",
           .title = "Cgroups",
           .explanation = "Each includes those below it.",
           .column_notes = {{"limit_bytes", "Those that came near their limits are first."}},
           .sql = kCgroupsSql,
           .row_limit = {100, "cgroups"}},
          {.id = "pressure",
           .title = "Waiting for memory",
           .sql = kPressureSql,
           .charts = ChartPressure}};
}

}  // namespace tracerd::history
