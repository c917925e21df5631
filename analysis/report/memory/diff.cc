#include "analysis/report/memory/diff.h"

#include <algorithm>
#include <map>

#include "analysis/sql/memory_names.h"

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

Measures Measure(const MemoryResults& memory) {
  const TraceModel& trace = memory.trace;
  Measures measures = {.total = {.peak = memory.summary.total.peak_size}};
  const auto sizes_of = [&](uint32_t upid) -> Sizes& {
    const std::string_view program = trace.ProgramOf(upid);
    return measures.by_program[std::string(program.empty() ? kUnnamedProgram : program)];
  };
  for (const ProgramMemory& program : memory.summary.total.programs) {
    const std::string name(NameOf(trace, program));
    measures.by_program[name].peak = program.peak_size;
    measures.process_counts[name] = program.processes;
  }
  for (const uint32_t upid : memory.upids) {
    if (!memory.IsInTotal(upid)) continue;
    // Processes that share their pages are large at the end, but have added nothing.
    const ProcessMemory& process = memory.FindProcess(upid);
    int64_t& at_end = sizes_of(upid).at_end;
    at_end = std::max(at_end, std::min(process.end_size, process.peak_share));
  }
  // A buffer counts against the process that allocated it.
  for (const BufferRow& buffer : trace.buffers) {
    const uint32_t upid = buffer.utid == kNone ? kNone : trace.threads[buffer.utid].upid;
    const bool is_counted =
        upid == kNone ? memory.window.processes.empty() : memory.IsInTotal(upid);
    const bool is_alive = buffer.ts <= memory.window.to_ts &&
                          (!buffer.free_ts || buffer.free_ts > memory.window.to_ts);
    if (!is_counted || !is_alive) continue;
    const int64_t size = std::clamp<int64_t>(buffer.size, 0, kLargestSize >> 10);
    sizes_of(upid).buffers += size;
    measures.total.buffers += size;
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

std::vector<ResultRow> CompareTraces(const MemoryResults& before, const MemoryResults& after) {
  Measures old_measures = Measure(before);
  Measures new_measures = Measure(after);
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
