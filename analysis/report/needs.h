// What a finding needs recorded. A finding that says nothing may have seen nothing wrong, or may
// have been unable to look. The report tells the reader which.

#ifndef TRACERD_ANALYSIS_REPORT_NEEDS_H_
#define TRACERD_ANALYSIS_REPORT_NEEDS_H_

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/model/trace_model.h"

namespace tracerd {

// Gives a note for the reader if the trace lacks something: what is missing, and what follows.
// Findings may share a need, and its note is then shown once.
using Need = std::function<std::optional<std::string>(const TraceModel&)>;

// Met if one of these kernel events was watched.
Need NeedsAnyEvent(std::vector<std::string> events, std::string note);

// Met if the trace has a track of this type.
Need NeedsTrackOfType(std::string type, std::string note);

bool HasTrackOfType(const TraceModel& trace, std::string_view type);

// Whether one of these kernel events was enabled, even if it never fired.
bool WasAnyWatched(const TraceModel& trace, const std::vector<std::string>& events);

// Whether the trace holds at least one of this kernel event.
bool HasFired(const TraceModel& trace, std::string_view event);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_NEEDS_H_
