// The report as one HTML file that needs no network: page.html, the report's data as JSON, the
// chart library, and page.js, which draws the data.

#ifndef TRACERD_ANALYSIS_REPORT_REPORT_PAGE_H_
#define TRACERD_ANALYSIS_REPORT_REPORT_PAGE_H_

#include <string>
#include <vector>

#include "analysis/model/trace_model.h"
#include "analysis/report/report.h"

namespace tracerd {

struct Page {
  std::string html;
  // Why a figure is missing, if one is.
  Status fault;
};

// A whole report, to go inside the page of another that links to it. It outlives its trace.
struct PagePart {
  // What the links say.
  std::string name;
  std::string data;
  bool has_flame_graphs = false;
  // As in Page.
  Status fault;
};

// `database` is the one that the report was built from. The charts take their points from it.
Page FormatReportPage(const Report& report, Database* database);
PagePart MakePagePart(std::string_view name, const Report& report, Database* database);

// For a report on other reports, which has no chart of its own.
Page FormatOverviewPage(const Report& report, const std::vector<PagePart>& parts);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_REPORT_PAGE_H_
