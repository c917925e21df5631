#include "analysis/report/stalls/stall_report.h"

#include "analysis/report/crash/crash_findings.h"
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
  ReportPlan plan = {.title = "Stall report",
                     .command = "stalls",
                     .what_loss_hides = "a stall, its end or its cause",
                     .findings = ListCrashFindings(database)};
  if (!database->trace().WasWatched("sched_switch")) {
    if (plan.findings.empty())
      return Error("the trace has no sched_switch events: record with `tracerd stalls`");
    plan.findings.front().needs = {
        NeedsAnyEvent({"sched_switch"}, "No sched_switch events: no stall would show.")};
    return BuildReport(plan, database);
  }
  const Window& window = database->window();
  if (!window.slice_pattern.empty() && !HasChosenSlices(database))
    return Error("no thread has a whole slice that matches {}. {}", window.slice_pattern,
                 database->trace().WasWatched("print")
                     ? "The SQL table `slice` lists them"
                     : "To record markers, add ftrace/print to `tracerd stalls`");
  plan.findings.insert(plan.findings.end(),
                       {SlowSlicesFinding(), StallCausesFinding(window), LongestStallsFinding(),
                        LongestSleepsFinding(window), StallLengthsFinding(), ThreadTimesFinding()});
  return BuildReport(plan, database);
}

}  // namespace tracerd
