#include "analysis/top/curve.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "analysis/top/screen.h"

namespace tracerd::top {
namespace {

// The least and the most that it was between the two times.
std::optional<history::Reading> FindRange(const history::Points& points, int64_t from_time,
                                          int64_t to_time) {
  auto point = std::ranges::upper_bound(points, from_time, {}, &history::Point::time);
  std::optional<history::Reading> range;
  if (point != points.begin() && point[-1].is_known())
    range = history::Reading::Of(point[-1].reading.value);
  for (; point != points.end() && point->time <= to_time; ++point) {
    if (!point->is_known()) continue;
    if (!range) range = point->reading;
    range->lowest = std::min(range->lowest, point->reading.lowest);
    range->highest = std::max(range->highest, point->reading.highest);
  }
  return range;
}

}  // namespace

std::string DrawCurve(std::string_view label, const history::Points& points, const Scene& scene,
                      int64_t span, int64_t least_range, int width) {
  constexpr int kWidthOfRange = 21;
  constexpr std::string_view kBlocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  constexpr std::string_view kLetters[] = {"_", ".", ",", "-", "=", "+", "*", "#"};
  const int columns = std::max(width - WidthOf(label) - kWidthOfRange - 1, 1);
  std::vector<std::optional<int64_t>> heights;
  int64_t lowest = INT64_MAX;
  int64_t highest = INT64_MIN;
  for (int column = columns; column > 0; --column) {
    const int64_t to_time = scene.time() - span / columns * (column - 1);
    const auto range = FindRange(points, to_time - span / columns, to_time);
    heights.push_back(range ? std::optional(range->highest) : std::nullopt);
    if (!range) continue;
    lowest = std::min(lowest, range->lowest);
    highest = std::max(highest, range->highest);
  }
  if (lowest > highest) return Fit(label, width);
  const int64_t range = std::max(highest - lowest, least_range) + 1;
  std::string text = std::string(label) + " ";
  for (const std::optional<int64_t>& height : heights) {
    const int64_t level = (height.value_or(lowest) - lowest) * std::ssize(kBlocks) / range;
    text += !height ? " " : MB_CUR_MAX > 1 ? kBlocks[level] : kLetters[level];
  }
  const std::string low = ShowBriefSize(lowest);
  const std::string high = ShowBriefSize(highest);
  return Fit(fmt::format("{} {}", text, low == high ? low : low + " to " + high), width);
}

}  // namespace tracerd::top
