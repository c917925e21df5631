// A history's incidents, from the ordinary report on a short trace.

#ifndef TRACERD_ANALYSIS_LIVE_TRACE_INCIDENTS_H_
#define TRACERD_ANALYSIS_LIVE_TRACE_INCIDENTS_H_

#include <vector>

#include "analysis/history/moment.h"
#include "analysis/model/trace_model.h"
#include "base/status.h"

namespace tracerd {

// Those between the two timestamps. `clock_offset` leads from timestamps to Unix time.
Result<std::vector<history::Incident>> FindKills(TraceModel* trace, int64_t from_ts, int64_t to_ts,
                                                 int64_t clock_offset);

// Of a trace that was recovered after a reboot. Empty if it does not end in one.
Result<std::optional<history::Incident>> FindCrash(TraceModel* trace);

// What may be a fault, but for kills and leaks. Only a history can tell a leak from a few minutes'
// growth.
Result<std::vector<history::Incident>> FindOtherTrouble(TraceModel* trace, int64_t clock_offset);

// Writes the minute up to `from_ts` and all that follows into the history's directory, for good.
// Returns its path in there.
Result<std::string> SaveTraceOfKill(const TraceModel& trace, int64_t from_ts, int64_t unix_time,
                                    const std::string& directory, mode_t mode);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_LIVE_TRACE_INCIDENTS_H_
