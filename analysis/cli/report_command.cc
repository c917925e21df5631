// `now`, `report` and `stalls`.

#include "analysis/cli/commands.h"
#include "analysis/cli/result_output.h"
#include "analysis/cli/terminal.h"
#include "analysis/model/spilled_pages.h"
#include "analysis/report/fleet/fleet_report.h"
#include "analysis/report/fleet/own_reports.h"
#include "analysis/report/memory/gate.h"
#include "analysis/report/memory/headlines.h"
#include "analysis/report/memory/memory_report.h"
#include "analysis/report/memory/present_report.h"
#include "analysis/report/memory/present_text.h"
#include "analysis/report/needs.h"
#include "analysis/report/report_json.h"
#include "analysis/report/report_page.h"
#include "analysis/report/report_text.h"
#include "analysis/report/stalls/headlines.h"
#include "analysis/report/stalls/stall_report.h"
#include "base/strings.h"

namespace tracerd {
namespace {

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
    verdict->passes.push_back("there is no " + kind);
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

std::string FormatText(const Report& report, const QueryOptions& options) {
  if (options.format == ResultFormat::kJson) return FormatReportJson(report);
  return KindOf(options).format(report, LayoutFor(options));
}

// A page's charts take their points from `database`.
Status WriteReport(const Report& report, Database* database, const QueryOptions& options) {
  return WriteResult([&] { return FormatReportPage(report, database); },
                     [&] { return FormatText(report, options); }, options);
}

Result<Report> BuildReportOn(const LoadedTrace& trace, Database* database) {
  ASSIGN_OR_RETURN(Report report, KindOf(trace.options).build(database));
  // "this machine" says nothing to whoever gets the page, and the heading has the host.
  if (trace.options.trace_title.empty()) report.source = trace.options.trace;
  report.gaps = trace.gaps;
  return report;
}

// What the command line has named.
std::string NameSources(const std::vector<std::string>& names) {
  constexpr size_t kMostNamed = 3;
  if (names.size() <= kMostNamed) return Join(names, ", ");
  return fmt::format("{} and {} more", names.front(), FormatCount(names.size() - 1));
}

Status WriteFleetReport(const std::vector<Digest>& digests, const OwnReports& own_reports,
                        const std::vector<std::string>& skipped, const QueryOptions& options) {
  const auto make_page = [&] {
    Report report = BuildFleetReport(digests, skipped, Audience::kPage);
    report.source = NameSources(options.traces);
    if (const std::optional<std::string> omission = own_reports.DescribeOmission(report.command))
      report.blind_spots.push_back(*omission);
    return FormatOverviewPage(report, own_reports.List());
  };
  const auto make_text = [&] {
    const bool is_json = options.format == ResultFormat::kJson;
    return FormatText(
        BuildFleetReport(digests, skipped, is_json ? Audience::kScript : Audience::kTerminal),
        options);
  };
  return WriteResult(make_page, make_text, options);
}

Result<Verdict> ReportOnOne(RecordingSet* recordings, const QueryOptions& options) {
  ASSIGN_OR_RETURN(const LoadedTrace trace, recordings->LoadOne());
  const ProgressLine progress("Analysing");
  ASSIGN_OR_RETURN(const std::unique_ptr<Database> database, trace.OpenDatabase());
  ASSIGN_OR_RETURN(Report report, BuildReportOn(trace, database.get()));
  for (const std::string& reason : recordings->skipped())
    report.blind_spots.push_back(Printable(fmt::format("Skipped: {}.", reason)));
  RETURN_IF_ERROR(WriteReport(report, database.get(), options));
  return Judge(report, trace.options, database.get());
}

Result<Verdict> ReportOnEach(RecordingSet* recordings, const QueryOptions& options) {
  std::vector<Digest> digests;
  OwnReports own_reports;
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
    const Result<Report> report = BuildReportOn(trace, database.get());
    if (!report.ok()) return Error("{}: {}", name, report.status().message());
    std::optional<PagePart> part;
    if (!options.output.empty()) part = MakePagePart(name, *report, database.get());
    return Sequel([&, part,
                   digest = MakeDigest(name, *report, database.get(), KindOf(options).headlines),
                   its = Judge(*report, trace.options, database.get())] {
      if (part) own_reports.Add(digest, *part);
      return add(digest, its);
    });
  };
  RETURN_IF_ERROR(recordings->ForEach(RecordingSet::Results::kSmall, report_on));
  RETURN_IF_ERROR(WriteFleetReport(digests, own_reports, recordings->skipped(), options));
  if (options.limit_bytes || !options.failing_kinds.empty())
    verdict.passes.push_back(FormatCount(digests.size(), "recording") + " met the gate");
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
  return Announce(verdict, options);
}

Status PrintBuiltReport(const Report& report, const std::optional<std::string>& doubt,
                        Database* database, const QueryOptions& options) {
  RETURN_IF_ERROR(WriteReport(report, database, options));
  Verdict verdict;
  JudgeFindings(report, options, &verdict);
  if (doubt && !options.failing_kinds.empty()) verdict.failures.push_back("--fail-on: " + *doubt);
  return Announce(verdict, options);
}

}  // namespace tracerd
