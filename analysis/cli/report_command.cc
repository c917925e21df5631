// `report` and `diff`.

#include <cstdlib>
#include <filesystem>

#include "analysis/cli/commands.h"
#include "analysis/cli/terminal.h"
#include "analysis/report/memory/diff.h"
#include "analysis/report/memory/gate.h"
#include "analysis/report/memory/memory_report.h"
#include "analysis/report/report_heading.h"
#include "analysis/report/report_json.h"
#include "analysis/report/report_page.h"
#include "analysis/report/report_text.h"
#include "base/files.h"
#include "base/strings.h"

namespace tracerd {
namespace {

std::string DescribeTrace(std::string_view label, const TraceModel& trace) {
  Report heading;
  AddHeading(trace, &heading);
  return fmt::format("{}  {}\n", label, heading.subject);
}

// No two runs are the same to the page, and a row of zeros says nothing.
std::vector<ResultRow> WithoutNoise(std::vector<ResultRow> changes) {
  constexpr int64_t kLeastShown = 52 << 10;
  std::erase_if(changes, [](const ResultRow& row) {
    return row.Text("process") != kTotalRow && row.Number("buffers_change_bytes") == 0 &&
           std::abs(row.Number("peak_change_bytes")) < kLeastShown &&
           std::abs(row.Number("end_change_bytes")) < kLeastShown;
  });
  return changes;
}

// Scripts take each row for a program.
std::vector<ResultRow> WithoutTotal(std::vector<ResultRow> changes) {
  std::erase_if(changes, [](const ResultRow& row) { return row.Text("process") == kTotalRow; });
  return changes;
}

// After the result, so that the reason is the last thing in a log.
Status Announce(const Verdict& verdict) {
  FlushOut();
  for (const std::string& warning : verdict.warnings) Warn("warning: " + Printable(warning));
  if (verdict.failures.empty()) return {};
  for (const std::string& failure : std::span(verdict.failures).first(verdict.failures.size() - 1))
    Warn(Printable(failure));
  return Status(Printable(verdict.failures.back()));
}

}  // namespace

Status PrintReport(const TraceModel& trace, const QueryOptions& options) {
  if (std::error_code absent; std::filesystem::equivalent(options.trace, options.output, absent))
    return Error("{} is the trace itself: give the page another name", options.output);
  ASSIGN_OR_RETURN(const Report report, BuildMemoryReport(trace));
  if (options.output == "-") {
    WriteOut(FormatReportPage(report, trace));
  } else {
    if (!options.output.empty())
      RETURN_IF_ERROR(WriteFile(options.output, FormatReportPage(report, trace)));
    WriteOut(options.format == ResultFormat::kJson ? FormatReportJson(report)
                                                   : FormatReport(report));
  }
  if (!options.limit_bytes) return {};
  return Announce(
      JudgeBudget({options.trace, trace}, {*options.limit_bytes, options.focus.to_time}));
}

Status PrintDiff(const TraceModel& before, const QueryOptions& options) {
  ASSIGN_OR_RETURN(const std::unique_ptr<TraceModel> after,
                   LoadForCommand(options.second_trace, options));
  ASSIGN_OR_RETURN(const std::vector<ResultRow> rows, CompareTraces(before, *after));
  if (options.format == ResultFormat::kJson) {
    WriteOut(FormatRowsJson(WithoutTotal(rows)));
  } else {
    WriteOut(DescribeTrace("Before", before) + DescribeTrace("After ", *after) + "\n");
    WriteOut(rows.empty() ? "No process's memory differs.\n" : FormatRows(WithoutNoise(rows)));
  }
  if (!options.limit_bytes) return {};
  return Announce(JudgeGrowth({options.trace, before}, {options.second_trace, *after}, rows,
                              {*options.limit_bytes, options.focus.to_time}));
}

}  // namespace tracerd
