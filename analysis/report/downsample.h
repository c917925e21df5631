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

// Keeps each track's first point, and the lowest, highest and last of each of `buckets`. A
// point outside the trace's bounds is moved to the start or the end.
std::map<uint32_t, std::vector<ChartPoint>> Downsample(const TraceModel& trace,
                                                       const Window& window,
                                                       const std::vector<uint32_t>& tracks,
                                                       int64_t buckets);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_DOWNSAMPLE_H_
