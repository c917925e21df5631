#include "analysis/report/memory/sizes.h"

#include <algorithm>
#include <utility>

#include "analysis/memory/account_feed.h"
#include "analysis/report/memory/owner_text.h"

namespace tracerd {

ChartRequest ChartOfSizes(const TraceModel& trace, std::string title, std::string_view type,
                          uint32_t owner, std::vector<std::string_view> names) {
  return {{.title = std::move(title), .unit = kBytes},
          [&trace, type, owner, names = std::move(names)](const TrackRow& track) {
            return track.owner.id == owner && trace.strings[track.type] == type &&
                   (names.empty() || std::ranges::count(names, trace.strings[track.name]) != 0);
          }};
}

ChartRequest ChartOfProcess(const TraceModel& trace, uint32_t upid) {
  return ChartOfSizes(trace, NameProcess(trace, upid), "process_memory", upid,
                      {kMemoryCounters.begin(), kMemoryCounters.end()});
}

Need NeedsProcessSizes(const MemoryResults& memory) {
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
