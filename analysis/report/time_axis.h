// The time that a report shows: nanoseconds since the trace's start.
//
// A trace's bounds are the time that it covers on all CPUs, so a few of its events and samples can
// lie outside them. A report shows such a time as the start or the end.

#ifndef TRACERD_ANALYSIS_REPORT_TIME_AXIS_H_
#define TRACERD_ANALYSIS_REPORT_TIME_AXIS_H_

#include <algorithm>
#include <cstdint>

#include "analysis/model/trace_model.h"
#include "analysis/model/window.h"

namespace tracerd {

class TimeAxis {
 public:
  TimeAxis(const TraceModel& trace, const Window& window)
      : start_ts_(trace.start_ts), end_ts_(std::max(trace.start_ts, window.end_ts)) {}

  // Never negative.
  int64_t length() const { return end_ts_ - start_ts_; }

  // The nearest timestamp within the bounds.
  int64_t ClampTimestamp(int64_t ts) const { return std::clamp(ts, start_ts_, end_ts_); }

  // The same, for a time that is counted from the start already.
  int64_t ClampTime(int64_t time) const { return std::clamp<int64_t>(time, 0, length()); }

  // A timestamp's place on the axis, from zero to length().
  int64_t TimeOf(int64_t ts) const { return ClampTimestamp(ts) - start_ts_; }

 private:
  int64_t start_ts_;
  int64_t end_ts_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_TIME_AXIS_H_
