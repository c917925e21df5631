// The analysis finds the counters that it needs by their types, such as "process_memory", and
// relies on what the importers put there: the owner, the unit, and when a sample comes. A user's
// rule may take any type and name, and promises none of that. So its counters are marked, and only
// shown.

#ifndef TRACERD_ANALYSIS_MODEL_MEASUREMENTS_H_
#define TRACERD_ANALYSIS_MODEL_MEASUREMENTS_H_

#include <string_view>

#include "analysis/model/trace_model.h"

namespace tracerd {

// The dimension that marks them. Its value is the name of the user's file.
inline constexpr std::string_view kUsersRulesDimension = "rules_file";

// The type of one of tracerq's own counters. Empty for any other track.
inline std::string_view MeasurementTypeOf(const TraceModel& trace, const TrackRow& track) {
  const bool is_users =
      track.dimensions != kNone &&
      trace.arg_sets.Find(track.dimensions, kUsersRulesDimension, trace.strings) != nullptr;
  return track.is_counter && !is_users ? trace.strings[track.type] : std::string_view();
}

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_MEASUREMENTS_H_
