#include "analysis/report/downsample.h"

#include <algorithm>
#include <array>

namespace tracerd {
namespace {

class Sampler {
 public:
  Sampler(std::vector<ChartPoint>* kept, int64_t bucket_length)
      : kept_(kept), bucket_length_(bucket_length) {}

  void Add(ChartPoint point) {
    if (!is_open_ || point.ts - first_ts_ >= bucket_length_) {
      Close();
      is_open_ = true;
      first_ts_ = point.ts;
      lowest_ = highest_ = point;
    }
    if (point.value < lowest_.value) lowest_ = point;
    if (point.value > highest_.value) highest_ = point;
    last_ = point;
  }

  void Close() {
    if (!is_open_) return;
    std::array points = {lowest_, highest_, last_};
    std::ranges::stable_sort(points, {}, &ChartPoint::ts);
    for (const ChartPoint& point : points) {
      if (kept_->empty() || kept_->back().value != point.value) kept_->push_back(point);
    }
  }

 private:
  std::vector<ChartPoint>* kept_;
  int64_t bucket_length_;
  bool is_open_ = false;
  int64_t first_ts_ = 0;
  ChartPoint lowest_{};
  ChartPoint highest_{};
  ChartPoint last_{};
};

}  // namespace

std::map<uint32_t, std::vector<ChartPoint>> Downsample(const TraceModel& trace,
                                                       const std::vector<uint32_t>& tracks,
                                                       int64_t buckets) {
  std::map<uint32_t, std::vector<ChartPoint>> kept;
  std::vector<std::optional<Sampler>> samplers(trace.tracks.size());
  for (const uint32_t track : tracks)
    samplers[track].emplace(&kept[track], (trace.end_ts - trace.start_ts) / buckets + 1);
  for (const CounterRow& row : trace.counters) {
    if (samplers[row.track]) samplers[row.track]->Add({row.ts, row.value});
  }
  for (std::optional<Sampler>& sampler : samplers) {
    if (sampler) sampler->Close();
  }
  return kept;
}

}  // namespace tracerd
