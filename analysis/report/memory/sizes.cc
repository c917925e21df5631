#include "analysis/report/memory/sizes.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "analysis/model/focused_replay.h"
#include "analysis/model/process_memory.h"
#include "analysis/report/row_text.h"

namespace tracerd {

ChartRequest ChartOfSizes(std::string title, std::string track_condition) {
  return {.title = std::move(title), .track_condition = std::move(track_condition), .unit = kBytes};
}

ChartRequest ChartOfProcess(const ResultRow& row, std::string_view name_column) {
  return ChartOfSizes(ShowProcess(row, name_column),
                      fmt::format("t.id in (select id from process_counter_track where upid = {})\n"
                                  "  and t.name in ('{}')",
                                  row.Number("upid"), fmt::join(kMemoryCounters, "', '")));
}

ChartRequest ChartOfItsProcess(const ResultRow& row) { return ChartOfProcess(row, "process"); }

std::optional<std::string> NeedsProcessSizes(const TraceModel& trace) {
  if (WasAnyWatched(trace, {"rss_stat", "rss_stat_throttled"})) return std::nullopt;
  const bool has_polls =
      std::ranges::any_of(SummarizeProcessMemory(trace),
                          [](const ProcessMemory& process) { return process.peak_rss > 0; });
  if (has_polls) return "No rss_stat events: a peak between two polls is missed.";
  return "No rss_stat events and no polls: nothing is known of the processes' memory.";
}

int64_t MeasureUnseenCopies(const TraceModel& trace, const std::vector<bool>& counted) {
  std::vector<bool> has_pss(counted.size());
  ReplayMemory(trace, [&](int64_t, uint32_t upid, const Holding& holding) {
    if (holding.pss) has_pss[upid] = true;
  });
  std::vector<int64_t> inherited(counted.size());
  int64_t total = 0;
  int64_t peak = 0;
  ReplayMemoryInFocus(trace, [&](int64_t, uint32_t upid, const Holding& holding) {
    // A child that goes on to `exec` writes to next to nothing.
    if (!counted[upid] || has_pss[upid] || holding.is_before_exec) return;
    const int64_t size = std::max<int64_t>(holding.counted_elsewhere - holding.inherited_shmem, 0);
    total += size - std::exchange(inherited[upid], size);
    peak = std::max(peak, total);
  });
  return peak;
}

std::optional<std::string> NeedsPss(const TraceModel& trace) {
  const auto has_track = [&](std::string_view type) {
    return std::ranges::any_of(
        trace.tracks, [&](const TrackRow& track) { return trace.strings[track.type] == type; });
  };
  if (has_track("smaps") || !has_track("process_memory")) return std::nullopt;
  return "No PSS: pages that were shared before the trace count for each of their users, and pages "
         "given up with MADV_FREE count as held.";
}

}  // namespace tracerd
