#ifndef TRACERD_ANALYSIS_REPORT_QUERY_CURVES_H_
#define TRACERD_ANALYSIS_REPORT_QUERY_CURVES_H_

#include <string>
#include <vector>

#include "analysis/report/downsample.h"
#include "analysis/report/report.h"
#include "analysis/sql/database.h"

namespace tracerd {

struct Curve {
  std::string name;
  std::vector<ChartPoint> points;
};

// Runs a chart's query, and thins its curves so that all have their points at the same times: the
// highest, the lowest and the last total of each of `buckets`. They are in the order in which their
// names first come. Those too small to see, or beyond the page's colours, are summed up as
// "others". Rows within a gap are passed over.
Result<std::vector<Curve>> MakeCurves(const Chart& chart, int64_t buckets,
                                      const std::vector<ChartGap>& gaps, Database* database);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_QUERY_CURVES_H_
