// --fail-above: whether memory stayed within a limit.
//
// A gate that can't tell does not pass. A trace without memory events, one that is cut short and a
// command that failed all show less memory than there was, so each of them fails it.

#ifndef TRACERD_ANALYSIS_REPORT_MEMORY_GATE_H_
#define TRACERD_ANALYSIS_REPORT_MEMORY_GATE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/memory/memory_results.h"
#include "analysis/report/query_result.h"

namespace tracerd {

struct GatedTrace {
  // For messages.
  std::string name;
  const MemoryResults& memory;
};

struct GateLimits {
  uint64_t bytes = 0;
  // --to, in nanoseconds since the start. With it, the user says how much of a run is enough.
  std::optional<int64_t> until;
};

// Each is a sentence without its full stop, and is not safe for a terminal.
struct Verdict {
  // The gate passes if there are none.
  std::vector<std::string> failures;
  std::vector<std::string> warnings;
  // What holds if there are no failures. Empty if no gate was asked for.
  std::vector<std::string> passes;
};

// A whole sentence. Empty if it has failed, or was no gate.
std::string DescribePass(const Verdict& verdict);

// The limit is on the peak of the total.
Verdict JudgeBudget(const GatedTrace& trace, const GateLimits& limits);

// The limit is on each of the `changes`, which are from CompareTraces.
Verdict JudgeGrowth(const GatedTrace& before, const GatedTrace& after,
                    const std::vector<ResultRow>& changes, const GateLimits& limits);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_MEMORY_GATE_H_
