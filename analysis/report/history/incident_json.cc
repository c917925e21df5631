#include "analysis/report/history/incident_json.h"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "analysis/report/report_json.h"
#include "base/strings.h"

namespace tracerd::history {
namespace {

using Json = nlohmann::ordered_json;

std::string DumpOnOneLine(const Json& json) {
  return json.dump(/*indent=*/-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

Json TextOrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }
Json NumberOrNull(std::optional<int64_t> number) { return number ? Json(*number) : Json(); }

}  // namespace

std::string FormatFactsJson(const ResultRow& facts) {
  return DumpOnOneLine(Json::parse(FormatRowsJson({facts})).front());
}

std::string FormatIncidentJson(const Incident& incident, const std::string& host,
                               const std::string& directory) {
  Json victims = Json::array();
  for (const Victim& victim : incident.victims) {
    victims.push_back({{"time", FormatWallTime(victim.time)},
                       {"program", TextOrNull(victim.program)},
                       {"process", TextOrNull(victim.process)},
                       {"pid", victim.pid},
                       {"cgroup", TextOrNull(victim.cgroup)},
                       {"container", TextOrNull(victim.container)},
                       {"cause", victim.cause},
                       {"size_bytes", NumberOrNull(victim.size)}});
  }
  const std::string trace = std::filesystem::absolute(directory) / incident.trace;
  return DumpOnOneLine({{"kind", incident.kind},
                        {"time", FormatWallTime(incident.time)},
                        {"host", TextOrNull(host)},
                        {"headline", incident.headline},
                        {"text", incident.text},
                        {"name", TextOrNull(incident.name)},
                        {"cgroup", TextOrNull(incident.cgroup)},
                        {"container", TextOrNull(incident.container)},
                        {"size_bytes", NumberOrNull(incident.size)},
                        {"trace", incident.trace.empty() ? Json() : Json(trace)},
                        {"victims", victims},
                        {"facts", Json::parse(incident.facts)}}) +
         "\n";
}

}  // namespace tracerd::history
