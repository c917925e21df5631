// A report's charts, as page_charts.js takes them.

#ifndef TRACERD_ANALYSIS_REPORT_PAGE_CHART_DATA_H_
#define TRACERD_ANALYSIS_REPORT_PAGE_CHART_DATA_H_

#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "analysis/report/query_curves.h"
#include "analysis/report/report.h"
#include "analysis/report/time_axis.h"

namespace tracerd {

// The report and the database must outlive it.
class PageChartData {
 public:
  PageChartData(const Report& report, Database* database);

  // The chart is one of the report's. The result is null if there is nothing to draw.
  Result<nlohmann::ordered_json> Make(const Chart& chart);

 private:
  Result<std::vector<Curve>> CurvesOf(const Chart& chart);
  // Timestamps, in order. Empty if the chart's values are not polled.
  const std::vector<int64_t>& PollsOf(const Chart& chart);
  int64_t ToMicroseconds(int64_t ts) const;

  const Report& report_;
  Database* const database_;
  const TraceModel& trace_;
  const TimeAxis axis_;
  std::map<uint32_t, std::vector<ChartPoint>> thinned_;
  std::map<std::string, std::vector<int64_t>> polls_by_type_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_PAGE_CHART_DATA_H_
