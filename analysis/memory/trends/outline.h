#ifndef TRACERD_ANALYSIS_MEMORY_TRENDS_OUTLINE_H_
#define TRACERD_ANALYSIS_MEMORY_TRENDS_OUTLINE_H_

#include <algorithm>
#include <cstdint>
#include <vector>

namespace tracerd {

// A curve of any length in a bounded number of points. It has them all until there are too many,
// and then keeps the lowest, the highest and the last of each stretch. A Point has a `ts` and a
// `size`, which holds until the next.
template <typename Point>
struct Outline {
  static constexpr size_t kMostPoints = 1024;
  static constexpr int64_t kStretches = 180;

  void Add(const Point& point) {
    if (points.size() == kMostPoints) Thin();
    points.push_back(point);
  }

  // The one that holds at `ts`, or else the first. There must be one.
  auto At(int64_t ts) const {
    const auto next = std::ranges::upper_bound(points, ts, {}, &Point::ts);
    return next == points.begin() ? next : next - 1;
  }

  void Thin() {
    const int64_t length = (points.back().ts - points.front().ts) / kStretches + 1;
    std::vector<Point> kept = {points.front()};
    for (auto first = points.begin() + 1; first != points.end();) {
      const auto end =
          std::ranges::lower_bound(first, points.end(), first->ts + length, {}, &Point::ts);
      const auto [lowest, highest] = std::ranges::minmax_element(first, end, {}, &Point::size);
      for (; first != end; ++first) {
        if (first == lowest || first == highest || first + 1 == end) kept.push_back(*first);
      }
    }
    points = std::move(kept);
  }

  std::vector<Point> points;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_TRENDS_OUTLINE_H_
