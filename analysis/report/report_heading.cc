#include "analysis/report/report_heading.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/clock.h"
#include "base/container_path.h"
#include "base/strings.h"

namespace tracerd {
namespace {

std::string DescribeWindow(const TraceModel& trace, const Window& window) {
  const auto seconds = [&](int64_t ts) {
    return static_cast<double>(ts - trace.start_ts) / kNanosPerSecond;
  };
  std::vector<std::string> limits;
  if (!window.processes.empty()) {
    const std::string count =
        FormatCount(std::ranges::count(window.processes, true), "process", "processes");
    std::string chosen = Join(window.chosen, ", ");
    if (window.cgroup != kNone) {
      const CgroupRow& cgroup = trace.cgroups[window.cgroup];
      const std::string_view path = trace.strings[cgroup.path];
      const bool is_container = ContainerPath::Parse(path).innermost() == path;
      chosen += fmt::format("{}the cgroup {}", chosen.empty() ? "" : " in ",
                            is_container ? trace.strings[cgroup.container] : path);
    }
    limits.push_back(chosen.empty() ? fmt::format("the {} that the recording followed", count)
                                    : fmt::format("{} ({})", chosen, count));
  }
  if (window.has_start() || window.has_end())
    limits.push_back(
        fmt::format("from {:.3f} s to {:.3f} s", seconds(window.start_ts), seconds(window.end_ts)));
  if (limits.empty()) return "";
  return fmt::format("Only {}.", Join(limits, ", "));
}

// Android's devices all have the same host name, so it is the build that tells which one it was.
std::string DescribeDevice(const TraceModel& trace) {
  std::vector<std::string> facts;
  for (const char* const name : {"android_build_fingerprint", "system_machine"}) {
    if (const std::string_view fact = trace.FindMetadata(name); !fact.empty())
      facts.emplace_back(fact);
  }
  if (const int64_t cpus = trace.FindMetadataNumber("system_cpus").value_or(0); cpus > 0)
    facts.push_back(FormatCount(cpus, "CPU"));
  if (const int64_t ram = trace.FindMetadataNumber("system_ram_bytes").value_or(0); ram > 0)
    facts.push_back(FormatBytes(ram) + " of RAM");
  return Join(facts, ", ");
}

}  // namespace

void AddHeading(const TraceModel& trace, const Window& window, Report* report) {
  report->host = Printable(trace.FindMetadata("system_hostname"));
  if (const std::optional<int64_t> offset = trace.FindMetadataNumber("wall_clock_offset_ns"))
    report->started = FormatWallTime(trace.start_ts + *offset);
  report->device = Printable(DescribeDevice(trace));
  report->focus = Printable(DescribeWindow(trace, window));

  const int64_t end_ts = std::max(trace.start_ts, trace.end_ts);
  std::string& subject = report->subject;
  subject = fmt::format("{}, {}", FormatDuration(end_ts - trace.start_ts),
                        FormatCount(trace.events.size(), "event"));
  const std::string_view release = trace.FindMetadata("system_release");
  if (!release.empty()) subject += ", Linux " + Printable(release);
  if (!report->host.empty()) subject += ", on " + report->host;
  if (!report->started.empty()) subject += ", from " + report->started;
}

}  // namespace tracerd
