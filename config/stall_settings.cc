#include "config/stall_settings.h"

#include <algorithm>

#include "base/strings.h"
#include "config/categories.h"

namespace tracerd {
namespace {

constexpr std::string_view kCategoryName = "stalls";

struct EventFilter {
  const char* group;
  const char* name;
  const char* filter;
};

// A contended mutex is FUTEX_WAIT (0) on the value 2, FUTEX_LOCK_PI (6) or FUTEX_LOCK_PI2 (13).
// 128 means private, and 256 names the clock.
constexpr const char* kWaitsForMutex =
    "((op == 0 || op == 128) && val == 2) || op == 6 || op == 134 || op == 13 || op == 141 || "
    "op == 269 || op == 397";
// A call that returns more has woken others, and has not waited.
constexpr const char* kHasWaited = "ret <= 0";

// On a 32-bit kernel, the usual call is the one with "time32".
constexpr EventFilter kFilters[] = {
    {"syscalls", "sys_enter_futex", kWaitsForMutex},
    {"syscalls", "sys_enter_futex_time32", kWaitsForMutex},
    {"syscalls", "sys_exit_futex", kHasWaited},
    {"syscalls", "sys_exit_futex_time32", kHasWaited},
};

// No tracepoint tells of a quota. Only newer kernels have the last.
constexpr const char* kQuotaFunctions[] = {"throttle_cfs_rq", "unthrottle_cfs_rq",
                                           "throttle_cfs_rq_work"};

bool IsAskedFor(const FtraceSettings& ftrace, const EventFilter& event) {
  const auto matches = [&](std::string pattern) {
    std::ranges::replace(pattern, ':', '/');
    return MatchesGlob(pattern, event.name) ||
           MatchesGlob(pattern, fmt::format("{}/{}", event.group, event.name));
  };
  return std::ranges::any_of(ftrace.events, matches) ||
         std::ranges::any_of(ftrace.optional_events, matches);
}

}  // namespace

void ExpandStallsCategory(FtraceSettings* ftrace) {
  if (std::erase(ftrace->categories, kCategoryName) == 0 || ftrace->userspace_only) return;
  ftrace->records_long_calls = true;
  KernelSettings& kernel = ftrace->kernel;
  // Whoever names one of these events gets all of it.
  for (const EventFilter& event : kFilters) {
    if (!IsAskedFor(*ftrace, event))
      kernel.filters.emplace(fmt::format("{}/{}", event.group, event.name), event.filter);
  }
  for (const std::string_view event : Split(FindCategory(kCategoryName)->events))
    ftrace->optional_events.emplace_back(event);
  for (const char* function : kQuotaFunctions) {
    if (std::ranges::count(kernel.kprobes, function, &KprobeSettings::function) == 0)
      kernel.kprobes.push_back({.function = function, .is_optional = true});
  }
  // With the option `stacktrace`, every event has a stack already.
  if (std::ranges::count(ftrace->optional_events, "ftrace/kernel_stack") != 0) return;
  kernel.stacks_when_blocked = true;
  ftrace->optional_events.emplace_back("ftrace/kernel_stack");
}

}  // namespace tracerd
