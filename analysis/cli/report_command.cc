// `report`, `stalls` and `diff`.

#include <cstdlib>
#include <filesystem>

#include "analysis/cli/commands.h"
#include "analysis/cli/terminal.h"
#include "analysis/report/memory/code_diff.h"
#include "analysis/report/memory/diff.h"
#include "analysis/report/memory/gate.h"
#include "analysis/report/memory/memory_report.h"
#include "analysis/report/report_heading.h"
#include "analysis/report/report_json.h"
#include "analysis/report/report_page.h"
#include "analysis/report/report_text.h"
#include "analysis/report/stalls/stall_report.h"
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

// Each program's stacks become its details. The kernel's get a row of their own.
std::vector<ResultRow> WithStacks(std::vector<ResultRow> changes,
                                  const std::vector<ResultRow>& stacks) {
  for (const ResultRow& stack : stacks) {
    const std::string program = stack.Text("process");
    auto row = std::ranges::find(changes, program,
                                 [](const ResultRow& each) { return each.Text("process"); });
    if (row == changes.end()) row = changes.insert(row, UnchangedRow(program));
    row->details.push_back(stack);
  }
  return changes;
}

std::string FormatStacks(std::vector<ResultRow> stacks) {
  constexpr size_t kMostShown = 15;
  std::erase_if(stacks, [](const ResultRow& row) { return row.Number("change_bytes") < 0; });
  stacks.resize(std::min(stacks.size(), kMostShown));
  // Whole stacks are too long for a table. The JSON has them.
  for (ResultRow& row : stacks) row.cells.pop_back();
  return stacks.empty() ? "" : "\nStacks that grew\n" + FormatRows(stacks);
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
  const bool is_of_stalls = options.command == QueryOptions::Command::kStalls;
  ASSIGN_OR_RETURN(const Report report,
                   is_of_stalls ? BuildStallReport(trace) : BuildMemoryReport(trace));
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
  const std::vector<ResultRow> stacks = CompareStacks(before, *after);
  if (options.format == ResultFormat::kJson) {
    WriteOut(FormatRowsJson(WithStacks(WithoutTotal(rows), stacks)));
  } else {
    WriteOut(DescribeTrace("Before", before) + DescribeTrace("After ", *after) + "\n");
    WriteOut(rows.empty() ? "No process's memory differs.\n" : FormatRows(WithoutNoise(rows)));
    WriteOut(FormatStacks(stacks));
  }
  if (!options.limit_bytes) return {};
  return Announce(JudgeGrowth({options.trace, before}, {options.second_trace, *after}, rows,
                              {*options.limit_bytes, options.focus.to_time}));
}

}  // namespace tracerd
