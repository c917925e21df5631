#include "analysis/report/stalls/headlines.h"

#include "analysis/report/crash/crash_findings.h"
#include "analysis/report/fleet/digest.h"

namespace tracerd {
namespace {

constexpr HeadlineForm kForms[] = {
    {"cpu_wait", "{} waits for a CPU"},
    {"cpu_quota", "{} is held back by a CPU quota"},
    {"interrupts", "{} loses time to interrupts"},
    {"reclaim", "{} stalls in reclaim"},
    {"compaction", "{} stalls in compaction"},
    {"file_fault", "{} waits for pages of mapped files"},
    {"swap_fault", "{} waits for pages from swap"},
    {"block_io", "{} waits for block I/O"},
    {"lock", "{} waits for a lock"},
    {"binder", "{} waits for binder calls"},
    {"sync", "{} waits for syncs"},
    {"backpressure", "{} waits for room in a pipe or a socket"},
    {"gil", "{} waits for Python's GIL"},
    {"system_call", "{} runs long inside system calls"},
    {"page_faults", "{} runs long inside page faults"},
    {"reply", "{} waits for replies"},
    {"mid_request", "{} sleeps in the middle of requests"},
    {"late_frames", "{} draws frames late"},
    {"blocked", "{} is blocked in the kernel"},
};

}  // namespace

std::vector<std::string> StallHeadlines(const Observation& observation, Database* database) {
  if (const auto crash = FindCrashHeadline(observation)) return {*crash};
  const TraceModel& trace = database->trace();
  std::vector<std::string> headlines = FillHeadline(kForms, observation, trace);
  // Of this kind, the detail is the kernel function.
  const std::string function = TextOrNothing(observation.facts, "detail");
  if (observation.kind == "blocked" && !function.empty())
    headlines.insert(headlines.begin(), "Threads are blocked in " + function);
  return headlines;
}

}  // namespace tracerd
