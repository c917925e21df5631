#include "analysis/report/memory/headlines.h"

#include "analysis/report/fleet/digest.h"
#include "analysis/report/memory/growth_text.h"
#include "analysis/report/memory/owner_text.h"

namespace tracerd {
namespace {

constexpr HeadlineForm kForms[] = {
    {"total", "The total's peak is known"},
    {"part_of_total", "{} is a large part of the total"},
    {"kill", "{} was killed for memory"},
    {"more_kills", "There were more kills than a report lists"},
    {"leak", "{} leaks"},
    {"more_leaks", "There are more leaks than a report lists"},
    {"growing", "{} was still growing"},
    {"heap", "{} has not freed memory"},
    {"kernel_heap", "The kernel has not freed memory"},
    {"first_touches", "{} has taken memory"},
    {"fatal_signal", "{} died of a signal"},
    {"available", "Available memory fell"},
    {"swing", "{} took much memory and gave it back"},
    {"stalls", "{} stalled in reclaim"},
    {"largest", "{} is the largest process"},
};

// One for the kernel function that took most, and one for the program.
std::vector<std::string> HeadlinesOfGrowth(const ResultRow& row, const TraceModel& trace) {
  const std::string rise = fmt::format("{} in {}", HasFallenBack(row) ? "A peak" : "Growth",
                                       CategoryInWords(row.Text("category")));
  const MainCauses causes = FindMainCauses(row);
  std::vector<std::string> headlines;
  if (!causes.function.empty())
    headlines.push_back(fmt::format("{} comes from {}", rise, causes.function));
  if (causes.taker != nullptr) {
    const std::string program = ProgramOf(*causes.taker, trace);
    headlines.push_back(fmt::format("{} is due to {}", rise,
                                    program.empty() ? causes.taker->Text("process") : program));
  }
  if (headlines.empty()) headlines.push_back(rise + " has no known owner");
  return headlines;
}

}  // namespace

std::vector<std::string> MemoryHeadlines(const Observation& observation, const TraceModel& trace) {
  const ResultRow& row = observation.facts;
  if (observation.kind.starts_with("memory_")) return HeadlinesOfGrowth(row, trace);
  if (observation.kind == "cgroup_full")
    return {fmt::format("The cgroup {} is nearly full", row.Text("cgroup"))};
  if (observation.kind == "buffers") {
    const std::string allocator = row.Text("allocator");
    if (allocator.empty()) return {"Buffers from before the trace are still alive"};
    return {
        fmt::format("Buffers from {} are still alive", allocator.substr(allocator.rfind('/') + 1))};
  }
  if (observation.kind == "kernel_heap" && !row.details.empty()) {
    // Without its line, which differs between kernels.
    const std::string code = TextOrNothing(row.details.front(), "code");
    if (!code.empty())
      return {"The kernel has not freed memory from " + code.substr(0, code.find(" ("))};
  }
  return FillHeadline(kForms, observation, trace);
}

}  // namespace tracerd
