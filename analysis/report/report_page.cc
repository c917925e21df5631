#include "analysis/report/report_page.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "analysis/report/downsample.h"
#include "analysis/report/row_text.h"
#include "analysis/report/time_axis.h"
#include "base/clock.h"
#include "base/strings.h"

namespace tracerd {

// The build makes these from page.html, page.js and dygraphs.
extern const char* const kPageMarkup;
extern const char* const kPageScript;
extern const char* const kChartLibrary;

namespace {

using Json = nlohmann::ordered_json;

// About one for each pixel of a chart's width.
constexpr int64_t kChartBuckets = 500;
constexpr int64_t kNanosPerMicro = 1000;

double ToSeconds(int64_t nanos) { return static_cast<double>(nanos) / kNanosPerSecond; }

std::string ReplaceAll(std::string_view text, std::string_view old, std::string_view replacement) {
  std::string replaced;
  for (size_t found = text.find(old); found != text.npos; found = text.find(old)) {
    replaced.append(text.substr(0, found)).append(replacement);
    text.remove_prefix(found + old.size());
  }
  return replaced.append(text);
}

// The class that page.html colours a sentence by.
const char* StyleOf(Gravity gravity) {
  switch (gravity) {
    case Gravity::kFatal:
    case Gravity::kSerious:
      return "grave";
    case Gravity::kWarning:
      return "warning";
    case Gravity::kAnswer:
    case Gravity::kNotice:
    case Gravity::kBackground:
      break;
  }
  return "";
}

Json TableData(const std::vector<ResultRow>& rows) {
  Json table = Json::array();
  for (const ResultRow& row : rows) {
    Json& cells = table.emplace_back(Json::array());
    for (const ShownCell& cell : ShowRow(row))
      cells.push_back(
          {{"heading", cell.heading}, {"text", cell.text}, {"isNumber", cell.is_number}});
  }
  return table;
}

Json SectionData(const Section& section) {
  Json charts = Json::array();
  for (const Chart& chart : section.charts)
    charts.push_back({{"title", chart.title},
                      {"unit", {{"name", chart.unit.name}, {"size", chart.unit.size}}},
                      {"sql", chart.sql},
                      {"tracks", chart.tracks}});
  return {{"title", section.title},
          {"explanation", section.explanation},
          {"sql", section.result.sql},
          {"table", TableData(section.result.rows)},
          {"charts", charts}};
}

// By the ID of each track in a chart: its name, and its points as microseconds and value in turn.
Json SeriesData(const Report& report, const TraceModel& trace) {
  std::vector<uint32_t> tracks;
  for (const Section& section : report.sections) {
    for (const Chart& chart : section.charts)
      tracks.insert(tracks.end(), chart.tracks.begin(), chart.tracks.end());
  }
  const TimeAxis axis(trace);
  Json series = Json::object();
  for (const auto& [track, points] : Downsample(trace, tracks, kChartBuckets)) {
    Json numbers = Json::array();
    for (const ChartPoint& point : points) {
      numbers.push_back(axis.TimeOf(point.ts) / kNanosPerMicro);
      numbers.push_back(point.value);
    }
    series[std::to_string(track)] = {{"name", Printable(trace.strings[trace.tracks[track].name])},
                                     {"points", numbers}};
  }
  return series;
}

// Only page.js reads this, so its keys may change.
Json PageData(const Report& report, const TraceModel& trace) {
  Json data = {{"subject", report.subject},       {"seconds", ToSeconds(TimeAxis(trace).length())},
               {"observations", Json::array()},   {"marks", Json::array()},
               {"sections", Json::array()},       {"series", SeriesData(report, trace)},
               {"blindSpots", report.blind_spots}};
  data["focus"] = report.focus;
  for (const Observation& observation : report.observations)
    data["observations"].push_back(
        {{"text", observation.sentence}, {"style", StyleOf(observation.gravity)}});
  for (const ChartMark& mark : report.marks)
    data["marks"].push_back({{"seconds", ToSeconds(mark.time)}, {"label", mark.label}});
  for (const Section& section : report.sections) data["sections"].push_back(SectionData(section));
  return data;
}

// With no "<" in it, no name from the trace can end the element that holds it.
std::string DumpForScriptElement(const Json& data) {
  constexpr int kOneLine = -1;
  const std::string text =
      data.dump(kOneLine, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
  return ReplaceAll(text, "<", "\\u003c");
}

}  // namespace

std::string FormatReportPage(const Report& report, const TraceModel& trace) {
  std::string page = ReplaceAll(kPageMarkup, "{{title}}", report.title);
  page = ReplaceAll(page, "{{command}}", report.command);
  page += fmt::format("<script id=\"report\" type=\"application/json\">{}</script>\n",
                      DumpForScriptElement(PageData(report, trace)));
  page += fmt::format("<script>{}</script>\n", kChartLibrary);
  page += fmt::format("<script>{}</script>\n", kPageScript);
  return page;
}

}  // namespace tracerd
