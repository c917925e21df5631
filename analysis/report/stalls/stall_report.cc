#include "analysis/report/stalls/stall_report.h"

#include "analysis/report/report_builder.h"
#include "analysis/report/stalls/findings.h"

namespace tracerd {

Result<Report> BuildStallReport(const TraceModel& trace) {
  if (!WasAnyWatched(trace, {"sched_switch"}))
    return Error("the trace has no sched_switch events: record with `tracerd stalls`");
  return BuildReport({.title = "Stall report",
                      .command = "stalls",
                      .what_loss_hides = "a stall, its end or its cause",
                      .findings = {StallCausesFinding(), LongestStallsFinding(),
                                   StallLengthsFinding(), ThreadTimesFinding()}},
                     trace);
}

}  // namespace tracerd
