#include "analysis/report/memory/headlines.h"

#include "analysis/memory/memory_results.h"
#include "analysis/report/crash/crash_findings.h"
#include "analysis/report/fleet/digest.h"
#include "analysis/report/memory/owner_text.h"

namespace tracerd {
namespace {

constexpr HeadlineForm kForms[] = {
    {"part_of_total", "{} is a large part of the total"},
    {"kill", "{} was killed for memory"},
    {"more_kills", "There were more kills than a report lists"},
    {"leak", "{} leaks"},
    {"more_leaks", "There are more leaks than a report lists"},
    {"growing", "{} was still growing"},
    {"program_growth", "{} has taken much memory"},
    {"kept_by_allocator", "The allocator of {} keeps freed memory"},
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
std::vector<std::string> HeadlinesOfGrowth(const CategoryChange& change, const TraceModel& trace) {
  const std::string rise = fmt::format("{} in {}", change.has_fallen_back ? "A peak" : "Growth",
                                       CategoryInWords(change.category));
  const Causes& causes = change.causes;
  std::vector<std::string> headlines;
  if (causes.are_takers_certain && !causes.functions.empty())
    headlines.push_back(fmt::format("{} comes from {}", rise, causes.functions.front().name));
  if (causes.are_takers_certain && !causes.takers.empty())
    headlines.push_back(
        fmt::format("{} is due to {}", rise, trace.ProgramOf(causes.takers.front().upid)));
  if (headlines.empty()) headlines.push_back(rise + " has no known owner");
  return headlines;
}

}  // namespace

std::vector<std::string> MemoryHeadlines(const Observation& observation, Database* database) {
  const TraceModel& trace = database->trace();
  const ResultRow& row = observation.facts;
  if (const auto crash = FindCrashHeadline(observation)) return {*crash};
  if (observation.kind.starts_with("memory_"))
    return HeadlinesOfGrowth(database->memory().FindChange(row.Text("category")), trace);
  if (observation.kind == "total") {
    const std::string subject = row.Text("commands");
    return {subject.empty() ? "A command was measured" : fmt::format("`{}` was measured", subject)};
  }
  if (observation.kind == "holder") {
    const Holder& holder = database->memory().summary.holders[row.Number("holder_id") - 1];
    const std::string name =
        holder.is_program() ? std::string(trace.ProgramOf(holder.upid)) : row.Text("holder");
    return {fmt::format("Much memory is in {}", name)};
  }
  if (observation.kind == "cgroup_distress")
    return {fmt::format("The cgroup {} suffers at its limit", row.Text("cgroup"))};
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
