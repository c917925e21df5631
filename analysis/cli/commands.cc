#include "analysis/cli/commands.h"

#include <algorithm>
#include <iterator>

#include "analysis/cli/history_command.h"
#include "analysis/cli/terminal.h"
#include "analysis/live/recorder_process.h"
#include "analysis/output/output_files.h"
#include "base/strings.h"

namespace tracerd {
namespace {

using Command = QueryOptions::Command;

void LimitOutputs(std::initializer_list<const RecordingSet*> sets, const QueryOptions& options) {
  std::vector<std::string> inputs = options.symbol_directories;
  if (options.rules_path) inputs.push_back(*options.rules_path);
  for (const RecordingSet* const set : sets)
    std::ranges::copy(set->paths(), std::back_inserter(inputs));
  LimitOutputsTo(inputs, options.output);
}

Result<RecordingSet> FindOneRecording(const std::string& name, const QueryOptions& options) {
  ASSIGN_OR_RETURN(RecordingSet recordings, RecordingSet::Find({name}, options));
  if (recordings.size() == 1) return recordings;
  return Error(
      "{} holds {}, and {}. `tracerq info` lists them", name,
      FormatCount(recordings.size(), "recording"),
      options.command == Command::kDiff ? "diff compares one with one" : "`now` shows one");
}

Result<int> RunDiff(const QueryOptions& options) {
  ASSIGN_OR_RETURN(RecordingSet before, FindOneRecording(options.traces.front(), options));
  ASSIGN_OR_RETURN(RecordingSet after, FindOneRecording(options.second_trace, options));
  LimitOutputs({&before, &after}, options);
  RETURN_IF_ERROR(PrintDiff(&before, &after, options));
  return before.skipped().empty() && after.skipped().empty() ? kExitDone : kExitSkippedFiles;
}

Result<int> RunNow(QueryOptions options) {
  UniqueFd present;
  if (options.traces.empty()) {
    ASSIGN_OR_RETURN(present, RecordPresent());
    options.traces = {fmt::format("/proc/self/fd/{}", present.get())};
    options.trace_title = "this machine";
  }
  ASSIGN_OR_RETURN(RecordingSet recording, FindOneRecording(options.traces.front(), options));
  LimitOutputs({&recording}, options);
  RETURN_IF_ERROR(PrintReport(&recording, options));
  return recording.skipped().empty() ? kExitDone : kExitSkippedFiles;
}

Result<int> ToExitStatus(const Status& status) {
  RETURN_IF_ERROR(status);
  return kExitDone;
}

Status RunOn(RecordingSet* recordings, const QueryOptions& options) {
  if (options.is_report()) return PrintReport(recordings, options);
  if (options.command == Command::kQuery) return RunQuery(recordings, options);
  if (options.command == Command::kText) return PrintText(recordings);
  if (options.command == Command::kInfo) return PrintInfo(recordings);
  return Export(recordings, options);
}

}  // namespace

TextLayout LayoutFor(const QueryOptions& options) { return {OutputWidth(), options.shows_all}; }

Result<int> RunCommand(const QueryOptions& options) {
  if (options.command == Command::kWatch) return ToExitStatus(RunWatch(options));
  if (options.command == Command::kTop) return ToExitStatus(RunTop(options));
  if (NamesHistory(options)) return ToExitStatus(RunOnHistory(options));
  if (options.command == Command::kNow) return RunNow(options);
  if (options.command == Command::kDiff) return RunDiff(options);
  ASSIGN_OR_RETURN(RecordingSet recordings, RecordingSet::Find(options.traces, options));
  LimitOutputs({&recordings}, options);
  RETURN_IF_ERROR(RunOn(&recordings, options));
  return recordings.skipped().empty() ? kExitDone : kExitSkippedFiles;
}

}  // namespace tracerd
