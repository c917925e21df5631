#include "analysis/report/downsample.h"

#include <algorithm>
#include <array>

#include "analysis/report/time_axis.h"

namespace tracerd {
namespace {

// Thins one track. A bucket opens at a point, and takes those that follow within its length.
class Sampler {
 public:
  Sampler(std::vector<ChartPoint>* kept, int64_t bucket_length)
      : kept_(kept), bucket_length_(bucket_length) {}

  void Add(ChartPoint point) {
    const Sample sample = {point, next_position_++};
    if (!is_open_ || point.ts - first_ts_ >= bucket_length_) {
      Close();
      is_open_ = true;
      first_ts_ = point.ts;
      lowest_ = highest_ = sample;
    }
    if (point.value < lowest_.point.value) lowest_ = sample;
    if (point.value > highest_.point.value) highest_ = sample;
    last_ = sample;
  }

  void Close() {
    if (!is_open_) return;
    std::array samples = {lowest_, highest_, last_};
    std::ranges::stable_sort(samples, {}, &Sample::position);
    for (const Sample& sample : samples) {
      // A chart holds a value until the next point, so a repeat would add nothing.
      const bool is_repeat = !kept_->empty() && kept_->back().value == sample.point.value;
      if (!is_repeat) kept_->push_back(sample.point);
    }
  }

 private:
  struct Sample {
    ChartPoint point;
    // Its place in the track. Time can't order the points that were moved to a bound.
    size_t position;
  };

  std::vector<ChartPoint>* kept_;
  int64_t bucket_length_;
  size_t next_position_ = 0;
  bool is_open_ = false;
  int64_t first_ts_ = 0;
  Sample lowest_{};
  Sample highest_{};
  Sample last_{};
};

}  // namespace

std::map<uint32_t, std::vector<ChartPoint>> Downsample(const TraceModel& trace,
                                                       const Window& window,
                                                       const std::vector<uint32_t>& tracks,
                                                       int64_t buckets) {
  const TimeAxis axis(trace, window);
  const int64_t bucket_length = (axis.length() - axis.TimeOf(window.from_ts)) / buckets + 1;
  std::map<uint32_t, std::vector<ChartPoint>> kept;
  if (tracks.empty()) return kept;
  std::map<uint32_t, Sampler> samplers;
  std::vector<bool> is_wanted(trace.tracks.size());
  for (const uint32_t track : tracks) {
    samplers.try_emplace(track, &kept[track], bucket_length);
    is_wanted[track] = true;
  }
  for (const CounterRow& row : trace.counters) {
    if (!is_wanted[row.track] || row.ts > window.to_ts) continue;
    if (row.ts < window.from_ts) {
      // The last value before the window is the one that it begins with.
      kept[row.track] = {{window.from_ts, row.value}};
    } else {
      samplers.at(row.track).Add({axis.ClampTimestamp(row.ts), row.value});
    }
  }
  for (auto& [track, sampler] : samplers) sampler.Close();
  return kept;
}

}  // namespace tracerd
