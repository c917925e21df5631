#include "analysis/report/memory/memory_report.h"

#include "analysis/report/crash/crash_findings.h"
#include "analysis/report/report_builder.h"

namespace tracerd {

#define FINDING(function) Finding function(const MemoryResults& memory);
#include "analysis/report/memory/finding_list.inc"
#undef FINDING

Result<Report> BuildMemoryReport(Database* database) {
  ReportPlan plan = {.title = "Memory report",
                     .command = "report",
                     .what_loss_hides = "a peak, a release or a kill",
                     .beyond_window = "System memory is the whole machine's.",
                     .ranks_by_weight = true};
  plan.findings = ListCrashFindings(database);
#define FINDING(function) plan.findings.push_back(function(database->memory()));
#include "analysis/report/memory/finding_list.inc"
#undef FINDING
  return BuildReport(plan, database);
}

Report BuildKillReport(Database* database) {
  return BuildReport({.findings = {KillsFinding(database->memory())}}, database);
}

}  // namespace tracerd
