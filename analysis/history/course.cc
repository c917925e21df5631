#include "analysis/history/course.h"

#include <algorithm>

namespace tracerd::history {

const Reading* FindReading(const Points& points, int64_t time) {
  const auto next = std::ranges::upper_bound(points, time, {}, &Point::time);
  return next != points.begin() && next[-1].is_known() ? &next[-1].reading : nullptr;
}

const Points& Course::PointsOf(const SeriesKey& key) const {
  static const Points kNoPoints;
  const auto found = series.find(key);
  return found == series.end() ? kNoPoints : found->second;
}

std::optional<int64_t> Course::ValueAt(const SeriesKey& key, int64_t time) const {
  const Reading* const reading = FindReading(PointsOf(key), time);
  return reading == nullptr ? std::nullopt : std::optional(reading->value);
}

int64_t Course::GrowthOf(const SeriesKey& key) const {
  return ValueAtEnd(key).value_or(0) - ValueAt(key, start_time()).value_or(0);
}

const Point* Course::PeakOf(const SeriesKey& key) const {
  const Point* peak = nullptr;
  for (const Point& point : PointsOf(key)) {
    if (point.is_known() && (peak == nullptr || point.reading.highest > peak->reading.highest))
      peak = &point;
  }
  return peak;
}

std::vector<SeriesKey> Course::List(Topic topic, Figure figure) const {
  std::vector<SeriesKey> keys;
  for (auto next = series.lower_bound({topic}); next != series.end() && next->first.topic == topic;
       ++next) {
    if (next->first.figure == figure) keys.push_back(next->first);
  }
  return keys;
}

std::vector<SeriesKey> Course::ListHolders() const {
  std::vector<SeriesKey> keys;
  for (const auto& [key, points] : series) {
    if (IsHolder(key.topic) && key.figure == Figure::kSize) keys.push_back(key);
  }
  return keys;
}

std::vector<SeriesKey> Course::ListParts(const SeriesKey& whole) const {
  const SeriesKey first = whole.With(Figure::kPart);
  std::vector<SeriesKey> keys;
  for (auto next = series.lower_bound(first);
       next != series.end() && next->first.With(next->first.figure) == first; ++next)
    keys.push_back(next->first);
  return keys;
}

}  // namespace tracerd::history
