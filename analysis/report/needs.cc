#include "analysis/report/needs.h"

#include <algorithm>
#include <utility>

namespace tracerd {

Need NeedsAnyEvent(std::vector<std::string> events, std::string note) {
  return [events = std::move(events),
          note = std::move(note)](const TraceModel& trace) -> std::optional<std::string> {
    if (WasAnyWatched(trace, events)) return std::nullopt;
    return note;
  };
}

Need NeedsTrackOfType(std::string type, std::string note) {
  return [type = std::move(type),
          note = std::move(note)](const TraceModel& trace) -> std::optional<std::string> {
    if (HasTrackOfType(trace, type)) return std::nullopt;
    return note;
  };
}

bool HasTrackOfType(const TraceModel& trace, std::string_view type) {
  return std::ranges::any_of(
      trace.tracks, [&](const TrackRow& track) { return trace.strings[track.type] == type; });
}

bool WasAnyWatched(const TraceModel& trace, const std::vector<std::string>& events) {
  return std::ranges::any_of(events,
                             [&](const std::string& event) { return trace.WasWatched(event); });
}

bool HasFired(const TraceModel& trace, std::string_view event) {
  return std::ranges::any_of(trace.layouts, [&](const EventLayout& layout) {
    return layout.format.name == event && layout.event_count != 0;
  });
}

}  // namespace tracerd
