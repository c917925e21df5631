#include "analysis/report/report_json.h"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "analysis/report/downsample.h"
#include "base/clock.h"
#include "base/strings.h"

namespace tracerd {

extern const char* const kPageMarkup;
extern const char* const kPageScript;
extern const char* const kChartLibrary;

namespace {

using Json = nlohmann::ordered_json;

std::string Dump(const Json& json, int indent) {
  return json.dump(indent, ' ', true, Json::error_handler_t::replace);
}

Json ToJson(const ResultRow& row) {
  Json json = Json::object();
  for (const auto& [column, value] : row.cells) {
    json[column] = nullptr;
    if (const int64_t* const number = std::get_if<int64_t>(&value)) json[column] = *number;
    if (const std::string* const text = std::get_if<std::string>(&value)) json[column] = *text;
  }
  return json;
}

Json ToJson(const std::vector<ResultRow>& rows) {
  Json json = Json::array();
  for (const ResultRow& row : rows) json.push_back(ToJson(row));
  return json;
}

Json Overview(const Report& report) {
  Json json = {{"subject", report.subject},
               {"findings", Json::array()},
               {"sections", Json::array()},
               {"blind_spots", report.blind_spots}};
  for (const Finding& finding : report.findings)
    json["findings"].push_back(
        {{"kind", finding.kind}, {"text", finding.sentence}, {"facts", ToJson(finding.facts)}});
  for (const Section& section : report.sections)
    json["sections"].push_back({{"id", section.id},
                                {"title", section.title},
                                {"sql", section.result.sql},
                                {"rows", ToJson(section.result.rows)}});
  return json;
}

Json ShownRows(const std::vector<ResultRow>& rows) {
  Json json = Json::array();
  for (const ResultRow& row : rows) {
    Json& cells = json.emplace_back(Json::array());
    for (const ShownCell& cell : Show(row))
      cells.push_back(
          {{"heading", cell.heading}, {"text", cell.text}, {"isNumber", cell.is_number}});
  }
  return json;
}

// Each track's name, and its points as microseconds and KiB in turn.
Json Series(const Report& report, const TraceModel& trace) {
  constexpr int64_t kBuckets = 500;
  std::vector<uint32_t> tracks;
  for (const Section& section : report.sections) {
    for (const Chart& chart : section.charts)
      tracks.insert(tracks.end(), chart.tracks.begin(), chart.tracks.end());
  }
  Json json = Json::object();
  for (const auto& [track, points] : Downsample(trace, tracks, kBuckets)) {
    std::vector<int64_t> numbers;
    for (const ChartPoint& point : points)
      numbers.insert(numbers.end(),
                     {(point.ts - trace.start_ts) / 1000, std::llround(point.value / 1024)});
    json[std::to_string(track)] = {{"name", Printable(trace.strings[trace.tracks[track].name])},
                                   {"points", numbers}};
  }
  return json;
}

}  // namespace

std::string FormatReportJson(const Report& report) { return Dump(Overview(report), 2) + "\n"; }

std::string FormatRowsJson(const std::vector<ResultRow>& rows) {
  return Dump(ToJson(rows), 2) + "\n";
}

std::string FormatReportPage(const Report& report, const TraceModel& trace) {
  Json json = Overview(report);
  json["seconds"] = static_cast<double>(trace.end_ts - trace.start_ts) / kNanosPerSecond;
  json["series"] = Series(report, trace);
  for (size_t i = 0; i < report.sections.size(); ++i) {
    const Section& section = report.sections[i];
    Json& out = json["sections"][i];
    out["explanation"] = section.explanation;
    out["shown"] = ShownRows(section.result.rows);
    out["charts"] = Json::array();
    for (const Chart& chart : section.charts)
      out["charts"].push_back(
          {{"title", chart.title}, {"sql", chart.sql}, {"tracks", chart.tracks}});
  }
  // With no "<" in it, no name can end the element that holds it.
  std::string data;
  for (const char character : Dump(json, -1))
    data += character == '<' ? "\\u003c" : std::string(1, character);
  return fmt::format(
      "{}<script id=\"report\" "
      "type=\"application/json\">{}</script>\n<script>{}</script>\n<script>{}</script>\n",
      kPageMarkup, data, kChartLibrary, kPageScript);
}

}  // namespace tracerd
