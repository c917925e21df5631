#include "analysis/report/report_json.h"

#include <nlohmann/json.hpp>

namespace tracerd {
namespace {

using Json = nlohmann::ordered_json;

// In ASCII. A name from a trace need not be UTF-8, and its bad bytes become U+FFFD.
std::string Dump(const Json& json) {
  return json.dump(/*indent=*/2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + "\n";
}

Json ToJson(const ResultRow& row) {
  Json json = Json::object();
  for (const auto& [column, value] : row.cells) {
    json[column] = nullptr;
    if (const int64_t* const number = std::get_if<int64_t>(&value)) json[column] = *number;
    if (const std::string* const text = std::get_if<std::string>(&value)) json[column] = *text;
  }
  for (const ResultRow& detail : row.details) json["details"].push_back(ToJson(detail));
  return json;
}

Json ToJson(const std::vector<ResultRow>& rows) {
  Json json = Json::array();
  for (const ResultRow& row : rows) json.push_back(ToJson(row));
  return json;
}

}  // namespace

std::string FormatReportJson(const Report& report) {
  Json json = {{"subject", report.subject},
               {"findings", Json::array()},
               {"sections", Json::array()},
               {"blind_spots", report.blind_spots}};
  for (const auto& [key, text] :
       {std::pair("host", report.host), {"started", report.started}, {"focus", report.focus}})
    json[key] = text.empty() ? Json() : Json(text);
  for (const Observation& observation : report.observations)
    json["findings"].push_back({{"kind", observation.kind},
                                {"text", observation.sentence},
                                {"facts", ToJson(observation.facts)}});
  for (const Section& section : report.sections)
    json["sections"].push_back({{"id", section.id},
                                {"title", section.title},
                                {"sql", section.result.sql},
                                {"rows", ToJson(section.result.rows)}});
  return Dump(json);
}

std::string FormatRowsJson(const std::vector<ResultRow>& rows) { return Dump(ToJson(rows)); }

}  // namespace tracerd
