// The report as one HTML file that needs no network: page.html, the report's data as JSON, the
// chart library, and page.js, which draws the data.

#ifndef TRACERD_ANALYSIS_REPORT_REPORT_PAGE_H_
#define TRACERD_ANALYSIS_REPORT_REPORT_PAGE_H_

#include <string>

#include "analysis/model/trace_model.h"
#include "analysis/report/report.h"

namespace tracerd {

struct Page {
  std::string html;
  // Why a figure is missing, if one is.
  Status fault;
};

// `trace` is the one that the report was built from. The charts take their points from it.
Page FormatReportPage(const Report& report, Database* database);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_REPORT_PAGE_H_
