#include "analysis/report/memory/diff.h"

#include <algorithm>
#include <map>

namespace tracerd {
namespace {

constexpr const char* kSizesByNameSql = R"(
with
own_memory as (
  select name, peak_rss as peak, end_size as at_end, 0 as buffers
  from process_memory join process using (upid)),

-- A buffer counts against the process that allocated it.
live_buffer as (
  select process.name, 0 as peak, 0 as at_end, size as buffers
  from dmabuf
    left join thread using (utid)
    left join process using (upid)
  where free_ts is null),

holding as (select * from own_memory union all select * from live_buffer)

select coalesce(name, 'unknown') as process,
  max(peak) as peak,
  max(at_end) as at_end,
  sum(buffers) as buffers
from holding
group by process
)";

// Of all the processes that have one name.
struct Sizes {
  int64_t peak = 0;
  int64_t at_end = 0;
  int64_t buffers = 0;

  bool operator==(const Sizes&) const = default;
};

using SizesByName = std::map<std::string, Sizes>;

Result<SizesByName> Measure(const TraceModel& trace) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Database> database, Database::Open(&trace));
  ASSIGN_OR_RETURN(const QueryResult result, RunAndKeep(database.get(), kSizesByNameSql));
  SizesByName sizes;
  for (const ResultRow& row : result.rows)
    sizes[row.Text("process")] = {row.Number("peak"), row.Number("at_end"), row.Number("buffers")};
  return sizes;
}

ResultRow DescribeChange(const std::string& name, const Sizes& before, const Sizes& after) {
  return {.cells = {{"process", name},
                    {"peak_before_bytes", before.peak},
                    {"peak_after_bytes", after.peak},
                    {"peak_change_bytes", after.peak - before.peak},
                    {"end_change_bytes", after.at_end - before.at_end},
                    {"buffers_change_bytes", after.buffers - before.buffers}}};
}

}  // namespace

int64_t LargestRise(const ResultRow& row) {
  return std::max({row.Number("peak_change_bytes"), row.Number("end_change_bytes"),
                   row.Number("buffers_change_bytes")});
}

Result<std::vector<ResultRow>> CompareTraces(const TraceModel& before, const TraceModel& after) {
  ASSIGN_OR_RETURN(SizesByName sizes_before, Measure(before));
  ASSIGN_OR_RETURN(SizesByName sizes_after, Measure(after));
  // A name that one trace lacks held nothing there.
  for (const auto& [name, sizes] : sizes_before) sizes_after.try_emplace(name);
  for (const auto& [name, sizes] : sizes_after) sizes_before.try_emplace(name);

  std::vector<ResultRow> rows;
  for (const auto& [name, old_sizes] : sizes_before) {
    const Sizes& new_sizes = sizes_after.at(name);
    if (old_sizes != new_sizes) rows.push_back(DescribeChange(name, old_sizes, new_sizes));
  }
  std::ranges::stable_sort(rows, std::greater(), LargestRise);
  return rows;
}

}  // namespace tracerd
