#include "analysis/report/page_chart_data.h"

#include <algorithm>
#include <set>

#include "base/strings.h"

namespace tracerd {
namespace {

using Json = nlohmann::ordered_json;

// About one for each pixel of a chart's width.
constexpr int64_t kChartBuckets = 500;

std::vector<uint32_t> ListChartedTracks(const Report& report) {
  std::vector<uint32_t> tracks;
  const auto add = [&](const std::optional<Chart>& chart) {
    if (chart) tracks.insert(tracks.end(), chart->tracks.begin(), chart->tracks.end());
  };
  add(report.lead_chart);
  for (const Observation& observation : report.observations) add(observation.chart);
  for (const Section& section : report.sections) std::ranges::for_each(section.charts, add);
  return tracks;
}

// A poll writes only what has changed, so any counter of the type tells of one.
std::vector<int64_t> ListPolls(const TraceModel& trace, std::string_view type) {
  std::vector<bool> is_of_type;
  is_of_type.reserve(trace.tracks.size());
  for (const TrackRow& track : trace.tracks)
    is_of_type.push_back(trace.strings[track.type] == type);
  std::vector<int64_t> polls;
  for (const CounterRow row : trace.counters) {
    if (is_of_type[row.track] && row.event == kNone && (polls.empty() || polls.back() < row.ts))
      polls.push_back(row.ts);
  }
  return polls;
}

// For each change, the last poll that still found the values from before it.
std::vector<int64_t> FindPollsBeforeChanges(const std::vector<Curve>& curves,
                                            const std::vector<int64_t>& polls) {
  std::set<int64_t> changes;
  for (const Curve& curve : curves) {
    for (const ChartPoint& point : curve.points) changes.insert(point.ts);
  }
  std::vector<int64_t> found;
  std::optional<int64_t> earlier_change;
  for (const int64_t change : changes) {
    const auto later = std::ranges::lower_bound(polls, change);
    if (earlier_change && later != polls.begin() && later[-1] > *earlier_change)
      found.push_back(later[-1]);
    earlier_change = change;
  }
  return found;
}

}  // namespace

// All tracks are thinned at once, since that takes a pass over every counter.
PageChartData::PageChartData(const Report& report, Database* database)
    : report_(report),
      database_(database),
      trace_(database->trace()),
      axis_(trace_, database->window()),
      thinned_(Downsample(trace_, database->window(), ListChartedTracks(report), kChartBuckets)) {}

// A curve's points are microseconds and value in turn.
Result<Json> PageChartData::Make(const Chart& chart) {
  ASSIGN_OR_RETURN(const std::vector<Curve> curves, CurvesOf(chart));
  if (std::ranges::all_of(curves, [](const Curve& curve) { return curve.points.empty(); }))
    return Json();
  Json data = {
      {"title", chart.title},
      {"unit",
       {{"name", chart.unit.name}, {"size", chart.unit.size}, {"isBinary", chart.unit.is_binary}}},
      {"sql", chart.sql},
      {"note", chart.note},
      {"isStacked", chart.is_stacked},
      {"colorNames", chart.color_names},
      {"curves", Json::array()}};
  if (chart.level) data["level"] = {{"value", chart.level->value}, {"label", chart.level->label}};
  for (const Curve& curve : curves) {
    Json numbers = Json::array();
    for (const ChartPoint& point : curve.points) {
      numbers.push_back(ToMicroseconds(point.ts));
      numbers.push_back(point.value);
    }
    data["curves"].push_back({{"name", Printable(curve.name)}, {"points", numbers}});
  }
  if (const std::vector<int64_t>& polls = PollsOf(chart); !polls.empty()) {
    data["polls"] = Json::array();
    for (const int64_t ts : FindPollsBeforeChanges(curves, polls))
      data["polls"].push_back(ToMicroseconds(ts));
  }
  return data;
}

Result<std::vector<Curve>> PageChartData::CurvesOf(const Chart& chart) {
  if (chart.tracks.empty()) return MakeCurves(chart, kChartBuckets, report_.gaps, database_);
  std::vector<Curve> curves;
  curves.reserve(chart.tracks.size());
  for (const uint32_t track : chart.tracks)
    curves.push_back({std::string(trace_.strings[trace_.tracks[track].name]), thinned_[track]});
  return curves;
}

const std::vector<int64_t>& PageChartData::PollsOf(const Chart& chart) {
  if (chart.polled_type.empty()) return report_.polls;
  const auto [entry, is_new] = polls_by_type_.try_emplace(chart.polled_type);
  if (is_new) entry->second = ListPolls(trace_, chart.polled_type);
  return entry->second;
}

int64_t PageChartData::ToMicroseconds(int64_t ts) const {
  constexpr int64_t kNanosPerMicro = 1000;
  return axis_.TimeOf(ts) / kNanosPerMicro;
}

}  // namespace tracerd
