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
    for (const TrackRow& track : trace.tracks) {
      if (trace.strings[track.type] == type) return std::nullopt;
    }
    return note;
  };
}

bool WasAnyWatched(const TraceModel& trace, const std::vector<std::string>& events) {
  // tracerd writes the format of every event that it enables, and each format becomes a layout.
  return std::ranges::any_of(trace.layouts, [&](const EventLayout& layout) {
    return std::ranges::find(events, layout.format.name) != events.end();
  });
}

bool HasFired(const TraceModel& trace, std::string_view event) {
  return std::ranges::any_of(trace.layouts, [&](const EventLayout& layout) {
    return layout.format.name == event && layout.event_count != 0;
  });
}

}  // namespace tracerd
