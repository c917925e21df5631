// `diff` of two traces.

#include <cstdlib>

#include "analysis/cli/commands.h"
#include "analysis/cli/result_output.h"
#include "analysis/cli/terminal.h"
#include "analysis/report/memory/code_diff.h"
#include "analysis/report/memory/diff.h"
#include "analysis/report/memory/diff_report.h"
#include "analysis/report/memory/memory_report.h"
#include "analysis/report/report_heading.h"
#include "analysis/report/report_json.h"
#include "analysis/report/report_text.h"
#include "base/strings.h"

namespace tracerd {
namespace {

Report HeadingOf(const LoadedTrace& trace) {
  Report heading;
  AddHeading(*trace.model, trace.window, &heading);
  return heading;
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

std::string FormatStacks(std::vector<ResultRow> stacks, TextLayout layout) {
  std::erase_if(stacks, [](const ResultRow& row) { return row.Number("change_bytes") < 0; });
  // Whole stacks are too long for a table. The JSON has them.
  for (ResultRow& row : stacks) row.cells.pop_back();
  return stacks.empty() ? "" : "\nStacks that grew\n" + FormatRows(stacks, layout);
}

PagePart MakeOwnReport(const char* name, const LoadedTrace& trace) {
  const Result<std::unique_ptr<Database>> database = trace.OpenDatabase();
  if (!database.ok()) return {.name = name, .fault = database.status()};
  Result<Report> report = BuildMemoryReport(database->get());
  if (!report.ok()) return {.name = name, .fault = report.status()};
  report->source = trace.options.trace;
  report->gaps = trace.gaps;
  return MakePagePart(name, *report, database->get());
}

Page MakePage(const LoadedTrace& earlier, const LoadedTrace& later, Report report) {
  const auto describe = [](const LoadedTrace& trace) {
    const Report heading = HeadingOf(trace);
    return heading.subject + (heading.device.empty() ? "" : fmt::format(" ({})", heading.device));
  };
  report.source = fmt::format("{} and {}", earlier.options.trace, later.options.trace);
  report.subject = fmt::format("Before: {}\nAfter: {}", describe(earlier), describe(later));
  report.focus = HeadingOf(later).focus;
  return FormatOverviewPage(
      report, {MakeOwnReport(kBeforePart, earlier), MakeOwnReport(kAfterPart, later)});
}

}  // namespace

Status PrintDiff(RecordingSet* first, RecordingSet* second, const QueryOptions& options) {
  ASSIGN_OR_RETURN(const LoadedTrace earlier, first->LoadOne());
  ASSIGN_OR_RETURN(const LoadedTrace later, second->LoadOne());
  const MemoryResults before(*earlier.model, earlier.window);
  const MemoryResults after(*later.model, later.window);
  const std::vector<ResultRow> rows = CompareTraces(before, after);
  const std::vector<ResultRow> stacks = CompareStacks(before, after);
  Verdict verdict;
  if (options.limit_bytes) {
    verdict = JudgeGrowth({earlier.options.trace, before}, {later.options.trace, after}, rows,
                          {*options.limit_bytes, later.options.window.to_time});
  }
  const auto make_page = [&] {
    return MakePage(earlier, later, BuildDiffReport(WithoutNoise(rows), stacks, verdict));
  };
  const auto make_text = [&] {
    if (options.format == ResultFormat::kJson)
      return FormatRowsJson(WithStacks(WithoutTotal(rows), stacks));
    return FormatParagraph("Before  ", HeadingOf(earlier).subject, OutputWidth()) +
           FormatParagraph("After   ", HeadingOf(later).subject, OutputWidth()) + "\n" +
           (rows.empty() ? "No process's memory differs.\n"
                         : FormatRows(WithoutNoise(rows), LayoutFor(options), /*totals=*/1)) +
           FormatStacks(stacks, LayoutFor(options));
  };
  RETURN_IF_ERROR(WriteResult(make_page, make_text, options));
  return Announce(verdict, options);
}

}  // namespace tracerd
