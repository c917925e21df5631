// The engine: it runs a list of findings on a trace, and gathers what they say into a report.

#ifndef TRACERD_ANALYSIS_REPORT_REPORT_BUILDER_H_
#define TRACERD_ANALYSIS_REPORT_REPORT_BUILDER_H_

#include <string>
#include <vector>

#include "analysis/report/finding.h"
#include "analysis/report/report.h"

namespace tracerd {

// All that makes one kind of report differ from another.
struct ReportPlan {
  // These two go into the page's markup as they are.
  std::string title;
  std::string command;
  // Completes "Lost or damaged, so ... may be missing".
  std::string what_loss_hides;
  // Optional. A sentence on what stays in the report when it is about only some processes.
  std::string beyond_window;
  // Then the weightier comes first from kSerious to kNotice, whichever is graver.
  bool ranks_by_weight = false;
  // In the order of their sections, and of their sentences where those are equally grave.
  std::vector<Finding> findings;
};

Report BuildReport(const ReportPlan& plan, Database* database);

// For a part of a report whose own query has failed.
std::string DescribeFault(std::string_view what, const Status& error);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_REPORT_BUILDER_H_
