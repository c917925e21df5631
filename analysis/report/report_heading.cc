#include "analysis/report/report_heading.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/clock.h"
#include "base/strings.h"

namespace tracerd {
namespace {

std::string DescribeFocus(const TraceModel& trace) {
  const Focus& focus = trace.focus;
  const auto seconds = [&](int64_t ts) {
    return static_cast<double>(ts - trace.start_ts) / kNanosPerSecond;
  };
  std::vector<std::string> limits;
  if (!focus.processes.empty()) {
    const std::string count =
        FormatCount(std::ranges::count(focus.processes, true), "process", "processes");
    std::string chosen = Join(focus.chosen, ", ");
    if (focus.cgroup != kNone) {
      chosen += fmt::format("{}the cgroup {}", chosen.empty() ? "" : " in ",
                            trace.strings[trace.cgroups[focus.cgroup].path]);
    }
    limits.push_back(chosen.empty() ? fmt::format("the {} that the recording followed", count)
                                    : fmt::format("{} ({})", chosen, count));
  }
  if (focus.has_start() || focus.has_end())
    limits.push_back(fmt::format("from {:.3f} s to {:.3f} s",
                                 seconds(std::max(focus.from_ts, trace.start_ts)),
                                 seconds(trace.end_ts)));
  if (limits.empty()) return "";
  return fmt::format("Only {}.", Join(limits, ", "));
}

}  // namespace

void AddHeading(const TraceModel& trace, Report* report) {
  report->host = Printable(trace.FindMetadata("system_hostname"));
  if (const std::optional<int64_t> offset = trace.FindMetadataNumber("wall_clock_offset_ns"))
    report->started = FormatWallTime(trace.start_ts + *offset);
  report->focus = Printable(DescribeFocus(trace));

  const int64_t end_ts = std::max({trace.start_ts, trace.end_ts, trace.focus.recorded_end_ts});
  std::string& subject = report->subject;
  subject = fmt::format("{}, {}", FormatDuration(end_ts - trace.start_ts),
                        FormatCount(trace.events.size(), "event"));
  const std::string_view release = trace.FindMetadata("system_release");
  if (!release.empty()) subject += ", Linux " + Printable(release);
  if (!report->host.empty()) subject += ", on " + report->host;
  if (!report->started.empty()) subject += ", from " + report->started;
}

}  // namespace tracerd
