#include "analysis/top/overview.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "analysis/top/curve.h"
#include "base/dates.h"
#include "base/strings.h"

namespace tracerd::top {
namespace {

using history::Figure;
using history::Topic;

// Categories that are drawn as one.
struct Band {
  std::string_view name;
  char letter;
  Style style;
  // The kernel has all that no other band names.
  std::string_view categories;
  int64_t size = 0;
};

std::vector<Band> MeasureBands(const history::Course& course) {
  constexpr size_t kOfKernel = 2;
  std::vector<Band> bands = {
      {"anon", 'a', Style::kAnon, "anon hugetlb"},
      {"shmem", 's', Style::kShmem, "shmem"},
      {"kernel", 'k', Style::kKernel, ""},
      {"cache", 'c', Style::kCache, "page_cache slab_reclaimable swap_cache zfs_arc"},
      {"free", '.', Style::kPlain, "free"}};
  for (const history::SeriesKey& key : course.List(Topic::kCategory)) {
    const auto band = std::ranges::find_if(bands, [&](const Band& each) {
      return std::ranges::count(Split(each.categories), key.name) != 0;
    });
    (band == bands.end() ? bands[kOfKernel] : *band).size += course.ValueAtEnd(key).value_or(0);
  }
  for (Band& band : bands) band.size = std::max<int64_t>(band.size, 0);
  return bands;
}

Line DrawBar(const std::vector<Band>& bands, int width) {
  int64_t total = 1;
  for (const Band& band : bands) total += band.size;
  Line line = {{"["}};
  int64_t size = 0;
  int64_t drawn = 0;
  for (const Band& band : bands) {
    size += band.size;
    const int64_t end = (size * std::max(width - 2, 0) + total / 2) / total;
    line.push_back({std::string(end - std::exchange(drawn, end), band.letter), band.style});
  }
  line.push_back({"]"});
  return line;
}

Line DrawLegend(const std::vector<Band>& bands) {
  Line line;
  for (const Band& band : bands) {
    line.push_back({" " + std::string(band.name), band.style});
    line.push_back({fmt::format(" {} ", ShowBriefSize(band.size))});
  }
  return line;
}

std::string DescribeMachine(const history::Course& course) {
  const int64_t total = course.ValueAtEnd({}).value_or(0);
  std::string text = ShowBriefSize(total);
  if (const auto available = course.ValueAtEnd({.figure = Figure::kAvailable}))
    text += fmt::format(": {} in use, {} available",
                        ShowBriefSize(std::max<int64_t>(total - *available, 0)),
                        ShowBriefSize(*available));
  if (const auto swap = course.ValueAtEnd({.figure = Figure::kSwap}); swap >= kMebibyte)
    text += fmt::format(", {} in swap", ShowBriefSize(*swap));
  if (const auto stall = course.ValueAtEnd({.figure = Figure::kSomeStall}); stall >= 10)
    text += fmt::format(", stalled {}%", *stall / 10);
  return text;
}

history::Points ListUse(const history::Course& course) {
  const int64_t total = course.ValueAtEnd({}).value_or(0);
  history::Points points = course.PointsOf({.figure = Figure::kAvailable});
  for (history::Point& point : points) {
    const history::Reading& available = point.reading;
    point.reading = {total - available.value, total - available.highest, total - available.lowest};
  }
  return points;
}

// Zero while it goes on.
int64_t TimeUntil(const history::Incident& incident, int64_t time) {
  // The longer a leak has lasted, the less often the watch looks at it again.
  const int64_t duration = std::max<int64_t>(incident.time - incident.from_time, 0);
  const int64_t unchecked = incident.kind == history::kLeakKind ? std::min(duration / 2, kHour) : 0;
  return std::clamp(time, incident.from_time, incident.from_time + duration + unchecked) - time;
}

}  // namespace

Screen DrawOverview(const Scene& scene, int64_t span, std::string_view state, int width) {
  constexpr int64_t kPartsForACurve = 100;
  const history::Course& course = scene.course;
  const std::string moment =
      fmt::format("  {}  {}", FormatLocalTime("%a %F %T %Z", scene.time()), state);
  const std::vector<Band> bands = MeasureBands(course);
  const int64_t least_range = course.ValueAtEnd({}).value_or(0) / kPartsForACurve;
  const int width_of_moment = std::min(WidthOf(moment), width);
  return {{{Fit(course.machine.host, width - width_of_moment), Style::kBold},
           {Fit(moment, width_of_moment), Style::kBold}},
          {{Fit(DescribeMachine(course), width)}},
          DrawBar(bands, width),
          DrawLegend(bands),
          {{DrawCurve("In use, last " + FormatSpan(span), ListUse(course), scene, span, least_range,
                      width)}}};
}

Screen DrawNearestIncident(const Scene& scene, int64_t span, int width, size_t most_lines) {
  // A leak that goes on must not hide the kill that ends it.
  const auto rank = [&](const history::Incident& incident) {
    return std::pair(incident.kind == history::kLeakKind,
                     std::abs(TimeUntil(incident, scene.time())));
  };
  const history::Incident* nearest = nullptr;
  for (const history::Incident& incident : scene.incidents) {
    const bool is_trouble = incident.kind == history::kKillKind ||
                            incident.kind == history::kLeakKind ||
                            incident.kind == history::kCrashKind;
    if (is_trouble && rank(incident).second <= span &&
        (nearest == nullptr || rank(incident) < rank(*nearest)))
      nearest = &incident;
  }
  if (nearest == nullptr) return {};
  const int64_t until = TimeUntil(*nearest, scene.time());
  const std::string when =
      std::abs(until) < kSecond
          ? ""
          : fmt::format("{} {}: ", FormatSpan(std::abs(until)), until < 0 ? "earlier" : "later");
  std::vector<std::string> lines = Wrap(when + nearest->text, width - 2);
  if (lines.size() > most_lines)
    lines[most_lines - 1] = Fit(lines[most_lines - 1] + " " + lines[most_lines], width - 2);
  lines.resize(std::min(lines.size(), most_lines));
  Screen screen;
  for (const std::string& line : lines)
    screen.push_back({{screen.empty() ? "! " : "  ", Style::kAlarm}, {line}});
  return screen;
}

}  // namespace tracerd::top
