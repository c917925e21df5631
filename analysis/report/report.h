// The memory report as plain data. The text, the JSON and the page are all made from it.

#ifndef TRACERD_ANALYSIS_REPORT_REPORT_H_
#define TRACERD_ANALYSIS_REPORT_REPORT_H_

#include <string>
#include <vector>

#include "analysis/model/trace_model.h"
#include "analysis/report/query_result.h"

namespace tracerd {

struct Finding {
  // For scripts: "leak", "kill", "buffers" and so on.
  std::string kind;
  std::string sentence;
  ResultRow facts;
};

struct Chart {
  std::string title;
  // It gives every point that the chart is drawn from.
  std::string sql;
  std::vector<uint32_t> tracks;
};

struct Section {
  std::string id;
  std::string title;
  std::string explanation;
  QueryResult result;
  std::vector<Chart> charts;
};

struct Report {
  std::string subject;
  std::vector<Finding> findings;
  std::vector<Section> sections;
  // What was lost or not recorded, and what follows from that.
  std::vector<std::string> blind_spots;
};

Result<Report> BuildReport(const TraceModel& trace);

// Safe for a terminal.
std::string FormatReport(const Report& report);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_REPORT_H_
