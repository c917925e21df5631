#include "analysis/report/downsample.h"

#include "analysis/memory/trends/outline.h"
#include "analysis/report/time_axis.h"

namespace tracerd {

std::map<uint32_t, std::vector<ChartPoint>> Downsample(const TraceModel& trace,
                                                       const Window& window,
                                                       const std::vector<uint32_t>& tracks,
                                                       int64_t buckets) {
  const TimeAxis axis(trace, window);
  std::map<uint32_t, std::vector<ChartPoint>> kept;
  if (tracks.empty()) return kept;
  std::map<uint32_t, Rows<ChartPoint>> curves;
  std::vector<bool> is_wanted(trace.tracks.size());
  for (const uint32_t track : tracks) is_wanted[track] = true;
  for (const CounterRow row : trace.counters) {
    if (!is_wanted[row.track] || row.ts > window.to_ts) continue;
    Rows<ChartPoint>& curve = curves[row.track];
    // The last value before the window is the one that it begins with.
    if (row.ts < window.from_ts) {
      curve.At(0) = {window.from_ts, row.value};
    } else if (curve.empty() || curve.end()[-1].value != row.value) {
      curve.Add({axis.ClampTimestamp(row.ts), row.value});
    }
  }
  for (const auto& [track, curve] : curves)
    kept[track] = KeepExtremes(curve, buckets, &ChartPoint::value);
  return kept;
}

}  // namespace tracerd
