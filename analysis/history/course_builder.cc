#include "analysis/history/course_builder.h"

#include <algorithm>

#include "analysis/history/tiers.h"
#include "analysis/model/memory_category.h"

namespace tracerd::history {
namespace {

using Row = HistoryFile::Row;

// Keeps sums in range, whatever the file says.
int64_t InRange(int64_t value) { return std::clamp(value, -kLargestSize, kLargestSize); }

}  // namespace

void CourseBuilder::AddSteps(int64_t run, int64_t tier, int64_t from_time, int64_t to_time) {
  const std::optional<int64_t> whole_time = file_->Number(
      "select time from step where tier = ? and run = ? and time <= ? and is_whole "
      "order by time desc limit 1",
      {tier, run, from_time});
  // Until the first step that is wanted, changes only add up to it.
  std::unordered_map<int64_t, std::optional<Reading>> first;
  for (const auto& [series, points] : points_) first[series] = std::nullopt;
  bool has_begun = false;
  const auto add_step = [&](Row row) {
    const int64_t step = row[0].integer;
    const int64_t time = row[1].integer;
    if (has_begun) {
      ReadStep(step,
               [&](int64_t series, auto reading) { AddPoint(series, time, std::move(reading)); });
    } else {
      ReadStep(step, [&](int64_t series, auto reading) { first[series] = std::move(reading); });
      if (time < from_time) return;
      for (auto& [series, reading] : first) AddPoint(series, time, std::move(reading));
      has_begun = true;
    }
    course_.times.push_back(time);
    course_.step = std::max(course_.step, kTiers[tier].step);
  };
  file_->Run(
      "select id, time from step where tier = ? and run = ? and time between ? and ? order by time",
      {tier, run, whole_time.value_or(from_time), to_time}, add_step);
}

void CourseBuilder::AddGap() {
  for (auto& [key, points] : course_.series) {
    if (points.back().is_known()) points.push_back({course_.end_time() + 1, Point::State::kInGap});
  }
}

void CourseBuilder::ReadStep(int64_t step, const OnChange& on_change) {
  const auto read = [&](Row row) {
    if (row[1].is_null()) return on_change(row[0].integer, std::nullopt);
    const int64_t value = InRange(row[1].integer);
    const auto extreme = [&](const Cell& cell) {
      return cell.is_null() ? value : InRange(cell.integer);
    };
    on_change(row[0].integer,
              Reading{value, extreme(row[2]), extreme(row[3]), std::string(row[4].text)});
  };
  file_->Run("select series, value, lowest, highest, note from point where step = ?", {step}, read);
}

void CourseBuilder::AddPoint(int64_t series, int64_t time, std::optional<Reading> reading) {
  if (!reading && !points_.contains(series)) return;
  Points* const points = FindPoints(series);
  if (points == nullptr) return;
  const Point::State state = reading ? Point::State::kKnown : Point::State::kAbsent;
  const bool is_same = !points->empty() && points->back().state == state &&
                       (!reading || points->back().reading == *reading);
  if (!is_same) points->push_back({time, state, std::move(reading).value_or(Reading())});
}

Points* CourseBuilder::FindPoints(int64_t series) {
  const auto [entry, is_new] = points_.try_emplace(series);
  Points*& points = entry->second;
  if (!is_new) return points;
  const auto add = [&](Row row) {
    const auto* const topic = std::ranges::find(kTopicNames, row[0].text);
    const auto* const figure = std::ranges::find(kFigureNames, row[3].text);
    if (topic == kTopicNames.end() || figure == kFigureNames.end()) return;
    const SeriesKey key{static_cast<Topic>(topic - kTopicNames.begin()), std::string(row[1].text),
                        std::string(row[2].text),
                        static_cast<Figure>(figure - kFigureNames.begin()),
                        std::string(row[4].text)};
    if (!is_wanted_ || is_wanted_(key)) points = &course_.series[key];
  };
  file_->Run("select topic, name, cgroup, figure, part from series where id = ?", {series}, add);
  return points;
}

}  // namespace tracerd::history
