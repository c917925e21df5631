// `now`, `report`, `stalls` and `diff`.

#include <cstdlib>

#include "analysis/cli/commands.h"
#include "analysis/cli/terminal.h"
#include "analysis/model/spilled_pages.h"
#include "analysis/output/output_files.h"
#include "analysis/report/fleet/fleet_report.h"
#include "analysis/report/memory/code_diff.h"
#include "analysis/report/memory/diff.h"
#include "analysis/report/memory/gate.h"
#include "analysis/report/memory/headlines.h"
#include "analysis/report/memory/memory_report.h"
#include "analysis/report/memory/present_report.h"
#include "analysis/report/memory/present_text.h"
#include "analysis/report/needs.h"
#include "analysis/report/report_heading.h"
#include "analysis/report/report_json.h"
#include "analysis/report/report_page.h"
#include "analysis/report/report_text.h"
#include "analysis/report/stalls/headlines.h"
#include "analysis/report/stalls/stall_report.h"
#include "base/strings.h"

namespace tracerd {
namespace {

std::string DescribeTrace(std::string_view label, const LoadedTrace& trace) {
  Report heading;
  AddHeading(*trace.model, trace.window, &heading);
  return FormatParagraph(label, heading.subject, OutputWidth());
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

// After the result, so that the reason is the last thing in a log.
Status Announce(const Verdict& verdict) {
  FlushOut();
  for (const std::string& warning : verdict.warnings) Warn("warning: " + Printable(warning));
  if (verdict.failures.empty()) return {};
  for (const std::string& failure : std::span(verdict.failures).first(verdict.failures.size() - 1))
    Warn(Printable(failure));
  return Status(Printable(verdict.failures.back()));
}

// All that the command needs to know of a kind of report.
struct ReportKind {
  Result<Report> (*build)(Database*);
  HeadlinesOf headlines;
  std::string (*format)(const Report&, TextLayout) = FormatReport;
};

ReportKind KindOf(const QueryOptions& options) {
  if (options.command == QueryOptions::Command::kStalls) return {BuildStallReport, StallHeadlines};
  if (options.command == QueryOptions::Command::kNow)
    return {BuildPresentReport, MemoryHeadlines, FormatPresentReport};
  return {BuildMemoryReport, MemoryHeadlines};
}

void JudgeFindings(const Report& report, const QueryOptions& options, Verdict* verdict) {
  for (const std::string& kind : options.failing_kinds) {
    if (std::ranges::count(report.observations, kind, &Observation::kind) != 0)
      verdict->failures.push_back(fmt::format("--fail-on {0}: there is a {0}", kind));
  }
  std::ranges::copy(report.faults, std::back_inserter(verdict->failures));
}

// Without --fail-above and --fail-on, only a report that is not whole fails.
Verdict Judge(const Report& report, const QueryOptions& options, Database* database) {
  Verdict verdict;
  if (options.limit_bytes) {
    verdict = JudgeBudget({options.trace, database->memory()},
                          {*options.limit_bytes, options.window.to_time});
  }
  JudgeFindings(report, options, &verdict);
  // A gate that can't tell does not pass.
  for (const std::string& kind : options.failing_kinds) {
    const MemoryResults& memory = database->memory();
    const bool sees_kills =
        !memory.kills.empty() || WasAnyWatched(memory.trace, {"mark_victim", "lowmemory_kill"});
    if (kind == "kill" ? !sees_kills : memory.upids.empty())
      verdict.failures.push_back(
          fmt::format("--fail-on {0}: {1} would not show a {0}. Record with `tracerd memory`", kind,
                      options.trace));
  }
  return verdict;
}

// A page's charts take their points from `database`.
Status WriteReport(const std::function<Report(Audience)>& report_for, Database* database,
                   const QueryOptions& options) {
  Page page;
  if (!options.output.empty()) page = FormatReportPage(report_for(Audience::kPage), database);
  if (options.output == "-") {
    WriteOut(page.html);
    return page.fault;
  }
  if (!options.output.empty()) RETURN_IF_ERROR(WriteOutput(options.output, page.html));
  WriteOut(options.format == ResultFormat::kJson
               ? FormatReportJson(report_for(Audience::kScript))
               : KindOf(options).format(report_for(Audience::kTerminal), LayoutFor(options)));
  return page.fault;
}

Result<Verdict> ReportOnOne(RecordingSet* recordings, const QueryOptions& options) {
  ASSIGN_OR_RETURN(const LoadedTrace trace, recordings->LoadOne());
  const ProgressLine progress("Analysing");
  ASSIGN_OR_RETURN(const std::unique_ptr<Database> database, trace.OpenDatabase());
  ASSIGN_OR_RETURN(Report report, KindOf(options).build(database.get()));
  for (const std::string& reason : recordings->skipped())
    report.blind_spots.push_back(Printable(fmt::format("Skipped: {}.", reason)));
  RETURN_IF_ERROR(WriteReport([&](Audience) { return report; }, database.get(), options));
  return Judge(report, trace.options, database.get());
}

Result<Verdict> ReportOnEach(RecordingSet* recordings, const QueryOptions& options) {
  const ReportKind kind = KindOf(options);
  std::vector<Digest> digests;
  Verdict verdict;
  const auto add = [&](const Digest& digest, const Verdict& its) {
    digests.push_back(digest);
    const auto named = [&](const std::string& text) {
      return text.find(digest.trace) == std::string::npos ? digest.trace + ": " + text : text;
    };
    for (const std::string& failure : its.failures) verdict.failures.push_back(named(failure));
    for (const std::string& warning : its.warnings) verdict.warnings.push_back(named(warning));
    return Status();
  };
  const auto report_on = [&](const LoadedTrace& trace) -> Result<Sequel> {
    const std::string& name = trace.options.trace;
    ASSIGN_OR_RETURN(const std::unique_ptr<Database> database, trace.OpenDatabase());
    const Result<Report> report = kind.build(database.get());
    if (!report.ok()) return Error("{}: {}", name, report.status().message());
    return Sequel(
        [&add, digest = MakeDigest(name, *report, database.get(), kind.headlines),
         its = Judge(*report, trace.options, database.get())] { return add(digest, its); });
  };
  RETURN_IF_ERROR(recordings->ForEach(RecordingSet::Results::kSmall, report_on));
  const auto report_for = [&](Audience audience) {
    return BuildFleetReport(digests, recordings->skipped(), audience);
  };
  const TraceModel no_trace;
  ASSIGN_OR_RETURN(const std::unique_ptr<Database> no_tables, Database::Open(&no_trace, {}));
  RETURN_IF_ERROR(WriteReport(report_for, no_tables.get(), options));
  return verdict;
}

}  // namespace

Status PrintReport(RecordingSet* recordings, const QueryOptions& options) {
  // A series can be of any length, and a report reads its tables mostly from end to end.
  std::optional<SpilledPageTrimmer> trimmer;
  if (recordings->has_series()) {
    constexpr size_t kForTables = 32 << 20;
    Region::SetAnonymousLimit(kForTables);
    trimmer.emplace(kForTables);
  }
  ASSIGN_OR_RETURN(const Verdict verdict, recordings->is_one() ? ReportOnOne(recordings, options)
                                                               : ReportOnEach(recordings, options));
  return Announce(verdict);
}

Status PrintBuiltReport(const Report& report, Database* database, const QueryOptions& options) {
  RETURN_IF_ERROR(WriteReport([&](Audience) { return report; }, database, options));
  Verdict verdict;
  JudgeFindings(report, options, &verdict);
  return Announce(verdict);
}

Status PrintDiff(RecordingSet* first, RecordingSet* second, const QueryOptions& options) {
  ASSIGN_OR_RETURN(const LoadedTrace earlier, first->LoadOne());
  ASSIGN_OR_RETURN(const LoadedTrace later, second->LoadOne());
  const MemoryResults before(*earlier.model, earlier.window);
  const MemoryResults after(*later.model, later.window);
  const std::vector<ResultRow> rows = CompareTraces(before, after);
  const std::vector<ResultRow> stacks = CompareStacks(before, after);
  if (options.format == ResultFormat::kJson) {
    WriteOut(FormatRowsJson(WithStacks(WithoutTotal(rows), stacks)));
  } else {
    WriteOut(DescribeTrace("Before  ", earlier) + DescribeTrace("After   ", later) + "\n");
    WriteOut(rows.empty() ? "No process's memory differs.\n"
                          : FormatRows(WithoutNoise(rows), LayoutFor(options), /*totals=*/1));
    WriteOut(FormatStacks(stacks, LayoutFor(options)));
  }
  if (!options.limit_bytes) return {};
  return Announce(JudgeGrowth({earlier.options.trace, before}, {later.options.trace, after}, rows,
                              {*options.limit_bytes, later.options.window.to_time}));
}

}  // namespace tracerd
