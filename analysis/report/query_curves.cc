#include "analysis/report/query_curves.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "analysis/memory/trends/outline.h"
#include "analysis/report/time_axis.h"

namespace tracerd {
namespace {

constexpr size_t kMaxCurves = 9;

struct Point {
  int64_t ts;
  uint32_t curve;
  double value;
};

struct Points {
  // These two are by curve.
  std::vector<std::string> names;
  std::vector<double> peaks;
  Rows<Point> all;
  // By time, which is within the window.
  Rows<ChartPoint> totals;
};

bool IsInGap(const std::vector<ChartGap>& gaps, int64_t ts) {
  const auto gap = std::ranges::upper_bound(gaps, ts, {}, &ChartGap::to_ts);
  return gap != gaps.end() && gap->from_ts < ts;
}

Status ReadPoints(const Chart& chart, const std::vector<ChartGap>& gaps, Database* database,
                  Points* read) {
  const Window& window = database->window();
  const TimeAxis axis(database->trace(), window);
  Points& points = *read;
  std::map<std::string, uint32_t, std::less<>> ids;
  std::vector<double> latest;
  double total = 0;
  return database->ForEachRow(chart.sql, [&](std::span<const Cell> row) {
    if (row[0].integer > window.to_ts) return;
    // A change cannot be dropped, since all later values build on it.
    if (!chart.has_changes && IsInGap(gaps, row[0].integer)) return;
    auto entry = ids.find(row[1].text);
    if (entry == ids.end()) {
      entry = ids.emplace(row[1].text, ids.size()).first;
      points.names.push_back(entry->first);
      points.peaks.push_back(0);
      latest.push_back(0);
    }
    const uint32_t curve = entry->second;
    double value =
        row[2].type == Cell::Type::kReal ? row[2].real : static_cast<double>(row[2].integer);
    if (chart.has_changes) value += latest[curve];
    if (value == latest[curve] && !points.all.empty()) return;
    total += value - std::exchange(latest[curve], value);
    points.peaks[curve] = std::max(points.peaks[curve], std::abs(value));

    const int64_t ts = axis.ClampTimestamp(std::max(row[0].integer, window.from_ts));
    points.all.Add({ts, curve, value});
    if (points.totals.empty() || points.totals.end()[-1].ts != ts) points.totals.Add({ts});
    points.totals.end()[-1].value = total;
  });
}

// For each of the query's curves, its place among `curves`.
std::vector<size_t> ChooseCurves(const Points& points, std::vector<Curve>* curves) {
  std::vector<double> by_height = points.peaks;
  std::ranges::sort(by_height, std::greater());
  const double least = std::max(std::reduce(by_height.begin(), by_height.end()) / 100,
                                by_height.size() > kMaxCurves ? by_height[kMaxCurves] : 0);
  std::vector<size_t> places(points.names.size(), SIZE_MAX);
  bool has_others = false;
  for (size_t curve = 0; curve < places.size(); ++curve) {
    has_others |= points.peaks[curve] <= least && points.peaks[curve] != 0;
    if (points.peaks[curve] <= least) continue;
    places[curve] = curves->size();
    curves->push_back({points.names[curve]});
  }
  if (has_others) curves->push_back({"others"});
  // Those that are always zero add nothing to the last.
  std::ranges::replace(places, SIZE_MAX, curves->size() - 1);
  return places;
}

}  // namespace

Result<std::vector<Curve>> MakeCurves(const Chart& chart, int64_t buckets,
                                      const std::vector<ChartGap>& gaps, Database* database) {
  Points points;
  RETURN_IF_ERROR(ReadPoints(chart, gaps, database, &points));
  std::vector<Curve> curves;
  const std::vector<size_t> places = ChooseCurves(points, &curves);
  if (curves.empty()) return curves;
  std::vector<double> latest(places.size());
  std::vector<double> sums(curves.size());
  auto next = points.all.begin();
  for (const auto [ts, total] : KeepExtremes(points.totals, buckets, &ChartPoint::value)) {
    for (; next != points.all.end() && next->ts <= ts; ++next)
      sums[places[next->curve]] += next->value - std::exchange(latest[next->curve], next->value);
    for (size_t curve = 0; curve < curves.size(); ++curve) {
      std::vector<ChartPoint>& kept = curves[curve].points;
      if (kept.empty() || kept.back().value != sums[curve]) kept.push_back({ts, sums[curve]});
    }
  }
  std::ranges::stable_sort(curves, {}, [&](const Curve& curve) {
    const auto found = std::ranges::find(chart.top_names, curve.name);
    return found == chart.top_names.end() ? -1 : found - chart.top_names.begin();
  });
  return curves;
}

}  // namespace tracerd
