// Incidents for scripts.

#ifndef TRACERD_ANALYSIS_REPORT_HISTORY_INCIDENT_JSON_H_
#define TRACERD_ANALYSIS_REPORT_HISTORY_INCIDENT_JSON_H_

#include <string>

#include "analysis/history/moment.h"
#include "analysis/report/query_result.h"

namespace tracerd::history {

// For Incident::facts.
std::string FormatFactsJson(const ResultRow& facts);
// One line. `directory` is the history's.
std::string FormatIncidentJson(const Incident& incident, const std::string& host,
                               const std::string& directory);

}  // namespace tracerd::history

#endif  // TRACERD_ANALYSIS_REPORT_HISTORY_INCIDENT_JSON_H_
