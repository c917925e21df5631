#include "analysis/report/memory/sizes.h"

#include <algorithm>
#include <utility>

#include "analysis/memory/account_feed.h"
#include "analysis/report/memory/owner_text.h"
#include "analysis/report/row_text.h"
#include "analysis/report/time_axis.h"
#include "base/dates.h"
#include "base/strings.h"

namespace tracerd {

std::string PolledTypeOfProcesses(const TraceModel& trace) {
  return trace.has_rss_events() ? "" : "process_memory";
}

ChartRequest ChartOfSizes(const TraceModel& trace, std::string title, std::string_view type,
                          uint32_t owner, std::vector<std::string_view> names) {
  const std::string polled_type =
      type == "process_memory" ? PolledTypeOfProcesses(trace) : std::string(type);
  return {{.title = std::move(title), .unit = kBytes, .polled_type = polled_type},
          [&trace, type, owner, names = std::move(names)](const TrackRow& track) {
            return track.owner.id == owner && trace.strings[track.type] == type &&
                   (names.empty() || std::ranges::count(names, trace.strings[track.name]) != 0);
          }};
}

ChartRequest ChartOfProcess(const TraceModel& trace, uint32_t upid) {
  return ChartOfSizes(trace, NameProcess(trace, upid), "process_memory", upid,
                      {kMemoryCounters.begin(), kMemoryCounters.end()});
}

std::string DescribeMoment(const MemoryResults& memory, int64_t ts) {
  const TraceModel& trace = memory.trace;
  const TimeAxis axis(trace, memory.window);
  const std::optional<int64_t> offset = trace.FindMetadataNumber("wall_clock_offset_ns");
  if (!offset || !trace.FindMetadataNumber("trace_files")) return ShowMoment(axis.TimeOf(ts));
  return FormatDate(axis.ClampTimestamp(ts) + *offset);
}

bool IsSubject(const Window& window, uint32_t upid) {
  const std::vector<bool>& tree = window.recorded_tree;
  return upid != kNone &&
         (window.processes.empty() ? upid < tree.size() && tree[upid] : window.HasProcess(upid));
}

int64_t WeightOfItsProcess(const MemoryResults& memory, const ResultRow& row) {
  constexpr int64_t kWeightOfCommand = 256;
  const bool is_commands = !row.IsNull("upid") && memory.window.processes.empty() &&
                           IsSubject(memory.window, row.Number("upid"));
  return is_commands ? kWeightOfCommand : 1;
}

bool TellsOfSameProcess(const ResultRow& row, const Observation& earlier) {
  constexpr std::string_view kKinds[] = {
      "leak", "growing", "heap", "kept_by_allocator", "first_touches", "program_growth", "swing"};
  return std::ranges::count(kKinds, earlier.kind) != 0 &&
         earlier.facts.Find("upid") == row.Find("upid");
}

Need NeedsProcessSizes(const MemoryResults& memory) {
  if (memory.trace.has_exact_sizes_at_forks && !memory.trace.has_rss_events()) {
    return [](const TraceModel&) {
      return "Sizes are from polls, exits and kills. A peak between those is known only as RSS, "
             "and only if it is the highest of the process's life.";
    };
  }
  return NeedsAnyEvent(
      {"rss_stat", "rss_stat_throttled"},
      memory.upids.empty()
          ? "No rss_stat events and no polls: nothing is known of the processes' memory."
          : "No rss_stat events: a peak between two polls is missed.");
}

std::optional<std::string> NeedsPss(const TraceModel& trace) {
  if (HasTrackOfType(trace, "smaps") || !HasTrackOfType(trace, "process_memory"))
    return std::nullopt;
  return "No PSS: pages that were shared before the trace count for each of their users, and pages "
         "given up with MADV_FREE count as held.";
}

}  // namespace tracerd
