#include "probes/ftrace/tracefs/other_tracers.h"

#include <unistd.h>

#include <algorithm>

#include "probes/ftrace/tracefs/kernel_changes.h"
#include "probes/procfs/procfs.h"

namespace tracerd {

bool HasUnreadEvents(const Tracefs& tracefs, const std::string& directory) {
  return std::ranges::any_of(ListCpus(tracefs, directory).value_or({}), [&](uint32_t cpu) {
    const std::string stats =
        tracefs.Read(fmt::format("{}per_cpu/cpu{}/stats", directory, cpu)).value_or("");
    return LeadingNumber(ValueOf(stats, "entries")) != 0;
  });
}

bool IsAnInstance(const Tracefs& tracefs) {
  return tracefs.is_live() && tracefs.root().find("/instances/") != std::string::npos;
}

std::optional<std::string> FindOtherUse(const Tracefs& tracefs, const std::string& directory) {
  const auto read = [&](const char* file, const char* if_denied) {
    return SettingIn(tracefs.Read(directory + file).value_or(if_denied), file);
  };
  if (const std::string tracer = read("current_tracer", "nop"); tracer != "nop")
    return "current_tracer is " + tracer;
  const bool is_on = read("tracing_on", "0") == "1";

  // Android boots with some events on, and then init switches tracing off. Perfetto leaves it on
  // if it found it so.
  const std::string events = read("events/enable", "");
  if (IsContested(tracefs, directory)) {
    // A recording of markers alone has no events, but it has chosen a clock.
    const bool is_set_up = events != "0" || read("trace_clock", "") != "local";
    return is_on && is_set_up && !AreRingsShrunk(tracefs) ? std::optional("tracing_on is 1")
                                                          : std::nullopt;
  }

  // Other kernels boot with tracing on and no events.
  if (events.empty() && is_on) return "tracing_on is 1";
  if (events != "1" && events != "X") return std::nullopt;
  if (is_on) return "events are enabled";
  if (HasUnreadEvents(tracefs, directory)) return "events are enabled, and some are yet to be read";
  return std::nullopt;
}

bool AreRingsShrunk(const Tracefs& tracefs) {
  const int64_t least_kb = 2 * getpagesize() / 1024;
  const int64_t size_kb = LeadingNumber(tracefs.Read("buffer_size_kb").value_or(""));
  return size_kb != 0 && size_kb <= least_kb;
}

}  // namespace tracerd
