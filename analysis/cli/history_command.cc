#include "analysis/cli/history_command.h"

#include <algorithm>
#include <filesystem>

#include "analysis/cli/commands.h"
#include "analysis/cli/output_guard.h"
#include "analysis/cli/result_output.h"
#include "analysis/cli/terminal.h"
#include "analysis/history/history_tables.h"
#include "analysis/output/output_files.h"
#include "analysis/report/history/history_diff.h"
#include "analysis/report/history/history_report.h"
#include "analysis/report/history/history_text.h"
#include "analysis/report/report_json.h"
#include "analysis/report/report_page.h"
#include "analysis/report/report_text.h"
#include "base/dates.h"
#include "base/strings.h"

namespace tracerd {
namespace {

using Command = QueryOptions::Command;
using history::HistoryDatabase;
using history::HistoryReader;
using history::HistoryView;

// A day at the finest.
constexpr int64_t kMostStepsInQuery = 17'300;

Result<HistoryView> ReadChosen(const HistoryReader& reader, int64_t from_time, int64_t to_time,
                               const WindowRequest& request, int64_t most_steps) {
  ASSIGN_OR_RETURN(HistoryView view, ReadView(reader, from_time, to_time, most_steps));
  RETURN_IF_ERROR(AddPresentLeaks(reader, view.course.end_time(), &view.incidents));
  if (!request.cgroup.empty()) RETURN_IF_ERROR(NarrowToCgroup(request.cgroup, &view));
  if (!request.processes.empty()) RETURN_IF_ERROR(NarrowToPrograms(request.processes, &view));
  return view;
}

Result<HistoryView> Load(const std::string& path, const QueryOptions& options) {
  const std::optional<std::string> directory = history::FindHistory(path);
  if (!directory)
    return Error("{} is no history, and a history is compared only with another", path);
  ASSIGN_OR_RETURN(const auto file, history::HistoryFile::OpenToRead(*directory));
  const ProgressLine progress("Loading");
  const HistoryReader reader(file.get());
  ASSIGN_OR_RETURN(const std::optional<int64_t> first, reader.FindStepAfter(history::kEarliest));
  const auto choose = [&](std::optional<int64_t> date, std::optional<int64_t> since_start,
                          int64_t open) {
    return since_start
               ? first.value_or(0) + std::min(*since_start, history::kLatest - first.value_or(0))
               : date.value_or(open);
  };
  const int64_t from_time =
      choose(options.from_wall_time, options.window.from_time, history::kEarliest);
  const int64_t to_time = choose(options.to_wall_time, options.window.to_time, history::kLatest);
  // "--from yesterday" asks about all the time until now, whether or not a watch still runs.
  const auto now = static_cast<int64_t>(ClockNanos(CLOCK_REALTIME));
  const bool goes_until_now = options.from_wall_time && from_time < now && to_time > now;
  return ReadChosen(
      reader, from_time, goes_until_now ? now : to_time, options.window,
      options.command == Command::kQuery ? kMostStepsInQuery : history::kMostStepsInReport);
}

Status CheckUsage(const QueryOptions& options) {
  constexpr Command kCommands[] = {Command::kReport, Command::kQuery, Command::kDiff,
                                   Command::kInfo};
  if (std::ranges::count(kCommands, options.command) == 0)
    return Error(
        "a history has no events. `report`, `query`, `diff`, `info` and `top --history` read it, "
        "and its folder `{}` has ordinary traces",
        history::kTracesName);
  if (options.traces.size() > 1 || options.is_per_trace)
    return Error("a history is read alone: name nothing beside it");
  if (options.limit_bytes)
    return Error(
        "--fail-above needs a trace, since a history may miss a peak. `report --fail-on` takes a "
        "history");
  if (options.rules_path) return Error("--rules needs a trace: a history has no events");
  return {};
}

Status PrintReportOfHistory(const HistoryView& view, const QueryOptions& options) {
  ASSIGN_OR_RETURN(const auto database, HistoryDatabase::Open(view));
  // A gate that can't tell does not pass. But it lets a restart go by, and a reboot in a long time.
  const int64_t length = view.course.end_time() - view.course.start_time();
  std::optional<std::string> doubt;
  if (view.early_end || view.missing > std::max(kMinute, length / 10))
    doubt = fmt::format("the history lacks {} of that time, so it can't tell",
                        FormatSpan(view.missing));
  return PrintBuiltReport(BuildHistoryReport(view, database->get()), doubt, database->get(),
                          options);
}

void PrintInfoOfHistory(const HistoryView& view) {
  size_t kills = 0;
  for (const history::Incident& incident : view.incidents) kills += incident.victims.size();
  WriteOut(FormatParagraph("History    ", DescribeView(view), OutputWidth()));
  WriteOut(fmt::format("Findings   {}\nKills      {}\nGaps       {}\n",
                       FormatCount(view.incidents.size()), FormatCount(kills),
                       FormatCount(view.course.gaps.size())));
}

Status PrintDiffOfHistories(const HistoryView& first, const QueryOptions& options) {
  std::string before = FormatDate(first.course.start_time());
  std::string after = FormatDate(first.course.end_time());
  std::vector<ResultRow> rows = CompareEnds(first.course);
  std::string source = fmt::format("{} of {}", first.directory, first.course.machine.host);
  if (!options.second_trace.empty()) {
    ASSIGN_OR_RETURN(const HistoryView second, Load(options.second_trace, options));
    before = DescribeView(first);
    after = DescribeView(second);
    rows = CompareCourses(first.course, second.course);
    source = fmt::format("{} and {}", first.directory, second.directory);
  }
  const auto make_page = [&] {
    Report report = history::BuildDiffReport(rows);
    report.source = source;
    report.subject = fmt::format("Before: {}\nAfter: {}", before, after);
    return FormatOverviewPage(report, {});
  };
  const auto make_text = [&] {
    if (options.format == ResultFormat::kJson) return FormatRowsJson(rows);
    return FormatParagraph("Before  ", before, OutputWidth()) +
           FormatParagraph("After   ", after, OutputWidth()) + "\n" +
           (rows.empty() ? "No holder's memory differs.\n" : FormatRows(rows, LayoutFor(options)));
  };
  return WriteResult(make_page, make_text, options);
}

// The output may replace none of their files, and is no more open than any of them.
Status GuardOutput(const QueryOptions& options) {
  std::vector<std::string> files;
  for (const std::string& path : {options.traces.front(), options.second_trace}) {
    const std::optional<std::string> directory =
        path.empty() ? std::nullopt : history::FindHistory(path);
    if (!directory) continue;
    const std::string file = fmt::format("{}/{}", *directory, history::kDatabaseName);
    RETURN_IF_ERROR(CheckOutput(options.output, {file, file + "-wal", file + "-shm"}));
    files.push_back(file);
  }
  LimitOutputsTo(files, options.output);
  return {};
}

}  // namespace

bool NamesHistory(const QueryOptions& options) {
  const auto is_history = [](const std::string& path) {
    return !path.empty() && history::FindHistory(path);
  };
  return std::ranges::any_of(options.traces, is_history) || is_history(options.second_trace);
}

Status RunOnHistory(const QueryOptions& options) {
  RETURN_IF_ERROR(CheckUsage(options));
  ASSIGN_OR_RETURN(const HistoryView view, Load(options.traces.front(), options));
  RETURN_IF_ERROR(GuardOutput(options));
  if (options.command == Command::kReport) return PrintReportOfHistory(view, options);
  if (options.command == Command::kDiff) return PrintDiffOfHistories(view, options);
  if (options.command == Command::kInfo) {
    PrintInfoOfHistory(view);
    return {};
  }
  ASSIGN_OR_RETURN(const auto database, HistoryDatabase::Open(view));
  return RunQueryOn(database->get(), RewriteGuard(""), options);
}

Result<std::string> WritePageOfHistory(const HistoryReader& reader, int64_t from_time,
                                       int64_t to_time, const std::string& cgroup) {
  ASSIGN_OR_RETURN(
      const HistoryView view,
      ReadChosen(reader, from_time, to_time, {.cgroup = cgroup}, history::kMostStepsInReport));
  ASSIGN_OR_RETURN(const auto database, HistoryDatabase::Open(view));
  const Page page = FormatReportPage(BuildHistoryReport(view, database->get()), database->get());
  RETURN_IF_ERROR(page.fault);
  const std::string stem = FormatLocalTime("memory-%Y%m%d-%H%M%S", to_time);
  std::string name = stem + ".html";
  std::error_code ignored;
  for (int number = 2; std::filesystem::exists(std::filesystem::symlink_status(name, ignored));
       ++number)
    name = fmt::format("{}-{}.html", stem, number);
  RETURN_IF_ERROR(WriteOutput(name, page.html));
  return name;
}

}  // namespace tracerd
