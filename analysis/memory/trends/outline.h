#ifndef TRACERD_ANALYSIS_MEMORY_TRENDS_OUTLINE_H_
#define TRACERD_ANALYSIS_MEMORY_TRENDS_OUTLINE_H_

#include <algorithm>
#include <cstdint>
#include <vector>

namespace tracerd {

// Keeps the first point, and the lowest, the highest and the last of each of so many equal
// stretches of time. There must be a point.
template <typename Points, typename Point, typename Value>
std::vector<Point> KeepExtremes(const Points& points, int64_t stretches, Value Point::*value) {
  const int64_t length = (points.end()[-1].ts - points.begin()->ts) / stretches + 1;
  std::vector<Point> kept = {*points.begin()};
  for (auto first = points.begin() + 1; first != points.end();) {
    const auto end =
        std::ranges::lower_bound(first, points.end(), first->ts + length, {}, &Point::ts);
    const auto [lowest, highest] = std::ranges::minmax_element(first, end, {}, value);
    for (; first != end; ++first) {
      if (first == lowest || first == highest || first + 1 == end) kept.push_back(*first);
    }
  }
  return kept;
}

// A curve of any length in a bounded number of points. It has them all until there are too many,
// and then keeps their extremes. A Point has a `ts` and a `size`, which holds until the next.
template <typename Point>
struct Outline {
  static constexpr size_t kMostPoints = 1024;
  static constexpr int64_t kStretches = 180;

  void Add(const Point& point) {
    if (points.size() == kMostPoints) points = KeepExtremes(points, kStretches, &Point::size);
    points.push_back(point);
  }

  // The one that holds at `ts`, or else the first. There must be one.
  auto At(int64_t ts) const {
    const auto next = std::ranges::upper_bound(points, ts, {}, &Point::ts);
    return next == points.begin() ? next : next - 1;
  }

  std::vector<Point> points;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_TRENDS_OUTLINE_H_
