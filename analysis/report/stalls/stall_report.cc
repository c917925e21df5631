#include "analysis/report/stalls/stall_report.h"

#include "analysis/report/report_builder.h"
#include "analysis/report/stalls/findings.h"

namespace tracerd {
namespace {

bool HasChosenSlices(Database* database) {
  bool has_any = false;
  std::ignore = database->ForEachRow("select 1 from slow_slice limit 1",
                                     [&](std::span<const Cell>) { has_any = true; });
  return has_any;
}

}  // namespace

Result<Report> BuildStallReport(Database* database) {
  if (!database->trace().WasWatched("sched_switch"))
    return Error("the trace has no sched_switch events: record with `tracerd stalls`");
  const Window& window = database->window();
  if (!window.slice_pattern.empty() && !HasChosenSlices(database))
    return Error("no thread has a whole slice that matches {}. {}", window.slice_pattern,
                 database->trace().WasWatched("print")
                     ? "The SQL table `slice` lists them"
                     : "To record markers, add ftrace/print to `tracerd stalls`");
  return BuildReport(
      {.title = "Stall report",
       .command = "stalls",
       .what_loss_hides = "a stall, its end or its cause",
       .findings = {SlowSlicesFinding(), StallCausesFinding(window), LongestStallsFinding(),
                    LongestSleepsFinding(window), StallLengthsFinding(), ThreadTimesFinding()}},
      database);
}

}  // namespace tracerd
