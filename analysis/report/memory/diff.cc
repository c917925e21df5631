#include "analysis/report/memory/diff.h"

#include <algorithm>
#include <map>

#include "analysis/model/program_memory.h"

namespace tracerd {
namespace {

// Of all the processes that run one program.
struct Sizes {
  bool operator==(const Sizes&) const = default;

  // Of their total.
  int64_t peak = 0;
  // Of the one that ended largest.
  int64_t at_end = 0;
  int64_t buffers = 0;
};

struct Measures {
  std::map<std::string, Sizes> by_program;
  std::map<std::string, int64_t> process_counts;
  Sizes total;
};

// Processes that share their pages are large at the end, but have added nothing.
constexpr const char* kEndsSql = R"(
select upid, program, min(end_size, peak_share) as size
from process_memory join process using (upid)
)";

// A buffer counts against the process that allocated it.
constexpr const char* kLiveBuffersSql = R"(
select upid, program, sum(size) as size
from dmabuf
  left join thread using (utid)
  left join process using (upid)
where free_ts is null
group by upid
)";

std::string ProgramOf(const ResultRow& row) {
  return row.IsNull("program") ? std::string(kUnnamedProgram) : row.Text("program");
}

Result<Measures> Measure(const TraceModel& trace) {
  const TotalMemory memory = MeasureTotalMemory(trace);
  Measures measures = {.total = {.peak = memory.peak_size}};
  for (const ProgramMemory& program : memory.programs) {
    measures.by_program[program.program].peak = program.peak_size;
    measures.process_counts[program.program] = program.processes;
  }

  ASSIGN_OR_RETURN(const std::unique_ptr<Database> database, Database::Open(&trace));
  ASSIGN_OR_RETURN(const QueryResult ends, RunAndKeep(database.get(), kEndsSql));
  for (const ResultRow& row : ends.rows) {
    if (!memory.processes[row.Number("upid")]) continue;
    int64_t& at_end = measures.by_program[ProgramOf(row)].at_end;
    at_end = std::max(at_end, row.Number("size"));
  }
  ASSIGN_OR_RETURN(const QueryResult buffers, RunAndKeep(database.get(), kLiveBuffersSql));
  for (const ResultRow& row : buffers.rows) {
    if (!row.IsNull("upid") && !memory.processes[row.Number("upid")]) continue;
    measures.by_program[ProgramOf(row)].buffers += row.Number("size");
    measures.total.buffers += row.Number("size");
  }
  return measures;
}

ResultRow DescribeChange(std::string_view name, const Sizes& before, const Sizes& after,
                         Value processes_before, Value processes_after) {
  const Value end_change = name == kTotalRow ? Value() : after.at_end - before.at_end;
  return {.cells = {{"process", std::string(name)},
                    {"peak_before_bytes", before.peak},
                    {"peak_after_bytes", after.peak},
                    {"peak_change_bytes", after.peak - before.peak},
                    {"end_change_bytes", end_change},
                    {"buffers_change_bytes", after.buffers - before.buffers},
                    {"processes_before", std::move(processes_before)},
                    {"processes_after", std::move(processes_after)}}};
}

}  // namespace

ResultRow UnchangedRow(std::string_view program) { return DescribeChange(program, {}, {}, 0, 0); }

int64_t LargestRise(const ResultRow& row) {
  return std::max({row.Number("peak_change_bytes"), row.Number("end_change_bytes"),
                   row.Number("buffers_change_bytes")});
}

Result<std::vector<ResultRow>> CompareTraces(const TraceModel& before, const TraceModel& after) {
  ASSIGN_OR_RETURN(Measures old_measures, Measure(before));
  ASSIGN_OR_RETURN(Measures new_measures, Measure(after));
  // A program that one trace lacks held nothing there.
  for (const auto& [name, sizes] : new_measures.by_program)
    old_measures.by_program.try_emplace(name);

  std::vector<ResultRow> rows;
  for (const auto& [name, old_sizes] : old_measures.by_program) {
    const Sizes& new_sizes = new_measures.by_program[name];
    if (old_sizes == new_sizes) continue;
    rows.push_back(DescribeChange(name, old_sizes, new_sizes, old_measures.process_counts[name],
                                  new_measures.process_counts[name]));
  }
  std::ranges::stable_sort(rows, std::greater(), LargestRise);
  if (!rows.empty() || old_measures.total != new_measures.total)
    rows.push_back(DescribeChange(kTotalRow, old_measures.total, new_measures.total, {}, {}));
  return rows;
}

}  // namespace tracerd
