#include "analysis/report/memory/code_diff.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "analysis/memory/owners/held_sites.h"
#include "analysis/model/stack_names.h"
#include "analysis/sql/memory_names.h"
#include "protos/trace_format.h"

namespace tracerd {
namespace {

struct Sizes {
  std::array<int64_t, 2> before_and_after{};
  double variance = 0;
  std::string code;
  std::string caller;
};

// By program, kind and stack.
using SizesByStack = std::map<std::array<std::string, 3>, Sizes>;

std::string ProgramOf(const TraceModel& trace, uint32_t upid) {
  if (upid == kNone) return std::string(kKernelRow);
  const std::string_view program = trace.strings[trace.processes[upid].program];
  return std::string(program.empty() ? kUnnamedProgram : program);
}

// Returns the kinds that the trace has.
std::set<std::string_view> AddTrace(const MemoryResults& memory, size_t side,
                                    SizesByStack* stacks) {
  const TraceModel& trace = memory.trace;
  StackNames names(&trace);
  std::set<std::string_view> kinds;
  for (const HeldSite& site : trace.stacks.sites) kinds.insert(site.kind);
  for (const SiteSummary& summary : SummarizeSites(trace, memory.window)) {
    const HeldSite& site = summary.site;
    const std::string program = ProgramOf(trace, site.upid);
    // First touches in a heap do not tell what is kept.
    if (trace.strings[site.heap].starts_with(kHeapPages) || IsRecorder(program)) continue;
    Sizes& sizes = (*stacks)[{program, std::string(site.kind), names.Folded(site.callsite)}];
    sizes.before_and_after.at(side) += summary.held.size;
    sizes.variance += std::pow(summary.held.error, 2);
    const BlamedCode blame = names.BlameFor(site.callsite);
    sizes.code = blame.code->Describe();
    sizes.caller = blame.caller != nullptr ? blame.caller->function : "";
  }
  return kinds;
}

}  // namespace

std::vector<ResultRow> CompareStacks(const MemoryResults& before, const MemoryResults& after) {
  constexpr double kStandardErrors = 3;
  constexpr int64_t kLeastChange = 64 << 10;
  SizesByStack stacks;
  const std::set<std::string_view> kinds_before = AddTrace(before, 0, &stacks);
  const std::set<std::string_view> kinds_after = AddTrace(after, 1, &stacks);
  std::vector<ResultRow> rows;
  for (const auto& [key, sizes] : stacks) {
    const auto& [program, kind, stack] = key;
    const auto [old_size, new_size] = sizes.before_and_after;
    const int64_t noise = std::llround(kStandardErrors * std::sqrt(sizes.variance));
    if (!kinds_before.contains(kind) || !kinds_after.contains(kind) ||
        std::abs(new_size - old_size) < std::max(noise, kLeastChange))
      continue;
    rows.push_back({.cells = {{"process", program},
                              {"kind", kind},
                              {"code", sizes.code},
                              {"caller", sizes.caller.empty() ? Value() : sizes.caller},
                              {"held_before_bytes", old_size},
                              {"held_after_bytes", new_size},
                              {"change_bytes", new_size - old_size},
                              {"stack", stack}}});
  }
  std::ranges::stable_sort(rows, std::greater(),
                           [](const ResultRow& row) { return row.Number("change_bytes"); });
  return rows;
}

}  // namespace tracerd
