#include "analysis/report/stalls/stall_report.h"

#include "analysis/report/report_builder.h"
#include "analysis/report/stalls/findings.h"

namespace tracerd {

Result<Report> BuildStallReport(Database* database) {
  if (!database->trace().WasWatched("sched_switch"))
    return Error("the trace has no sched_switch events: record with `tracerd stalls`");
  return BuildReport({.title = "Stall report",
                      .command = "stalls",
                      .what_loss_hides = "a stall, its end or its cause",
                      .findings = {StallCausesFinding(database->window()), LongestStallsFinding(),
                                   StallLengthsFinding(), ThreadTimesFinding()}},
                     database);
}

}  // namespace tracerd
