// Few enough points for a chart, with every peak and trough at its true height.

#ifndef TRACERD_ANALYSIS_REPORT_DOWNSAMPLE_H_
#define TRACERD_ANALYSIS_REPORT_DOWNSAMPLE_H_

#include <map>
#include <vector>

#include "analysis/model/trace_model.h"
#include "analysis/model/window.h"

namespace tracerd {

struct ChartPoint {
  int64_t ts;
  double value;
};

// Cuts the trace's time into `buckets`, and keeps each one's lowest, highest and last point. A
// point outside the trace's bounds is moved to the start or the end.
std::map<uint32_t, std::vector<ChartPoint>> Downsample(const TraceModel& trace,
                                                       const Window& window,
                                                       const std::vector<uint32_t>& tracks,
                                                       int64_t buckets);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_DOWNSAMPLE_H_
