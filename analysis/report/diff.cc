#include "analysis/report/diff.h"

#include <algorithm>
#include <array>
#include <map>

namespace tracerd {
namespace {

constexpr const char* kByNameSql =
    R"(select coalesce(name, 'unknown') as name, max(peak) as peak, max(at_end) as at_end,
  sum(buffers) as buffers
from (
  select name, peak_rss as peak, end_size as at_end, 0 as buffers
  from process_memory join process using (upid)
  union all
  select process.name, 0, 0, size
  from dmabuf left join thread using (utid) left join process using (upid) where free_ts is null)
group by 1)";

struct Sizes {
  int64_t peak = 0;
  int64_t at_end = 0;
  int64_t buffers = 0;

  bool operator==(const Sizes&) const = default;
};

}  // namespace

int64_t LargestRise(const ResultRow& row) {
  int64_t largest = INT64_MIN;
  for (const char* column : kDiffChanges) largest = std::max(largest, row.Number(column));
  return largest;
}

Result<std::vector<ResultRow>> CompareTraces(const TraceModel& before, const TraceModel& after) {
  std::map<std::string, std::array<Sizes, 2>> by_name;
  for (const size_t side : {0, 1}) {
    ASSIGN_OR_RETURN(const std::unique_ptr<Database> database,
                     Database::Open(side == 0 ? &before : &after));
    ASSIGN_OR_RETURN(const QueryResult result, RunAndKeep(database.get(), kByNameSql));
    for (const ResultRow& row : result.rows)
      by_name[row.Text("name")][side] = {row.Number("peak"), row.Number("at_end"),
                                         row.Number("buffers")};
  }
  std::vector<ResultRow> rows;
  for (const auto& [name, sides] : by_name) {
    const auto& [old, now] = sides;
    if (old == now) continue;
    rows.emplace_back().cells = {{"process", name},
                                 {"peak_before_bytes", old.peak},
                                 {"peak_after_bytes", now.peak},
                                 {kDiffChanges[0], now.peak - old.peak},
                                 {kDiffChanges[1], now.at_end - old.at_end},
                                 {kDiffChanges[2], now.buffers - old.buffers}};
  }
  std::ranges::stable_sort(rows, std::greater(), LargestRise);
  return rows;
}

}  // namespace tracerd
