#include "analysis/cli/loading.h"

#include <malloc.h>

#include "analysis/cli/symbol_files.h"
#include "analysis/cli/terminal.h"
#include "analysis/export/perfetto/masked_model.h"
#include "analysis/rules/rules.h"
#include "base/strings.h"

namespace tracerd {
namespace {

using Command = QueryOptions::Command;

Status OutOfWindow(std::string message) { return Status(std::move(message), ERANGE); }

// Turns wall-clock times into times since the trace's start. The message follows the trace's name.
Status ResolveWallTimes(const TraceModel& trace, QueryOptions* options) {
  if (!options->from_wall_time && !options->to_wall_time) return {};
  const std::optional<int64_t> offset = trace.FindMetadataNumber("wall_clock_offset_ns");
  if (!offset) return Error("has no dates: give --from and --to as times since its start");
  const int64_t start = trace.start_ts + *offset;
  const int64_t end = trace.end_ts + *offset;
  WindowRequest& window = options->window;
  if (const std::optional<int64_t> from = options->from_wall_time) {
    if (*from >= end) return OutOfWindow("ends before --from, at " + FormatWallTime(end));
    window.from_time = std::max<int64_t>(*from - start, 0);
  }
  if (const std::optional<int64_t> to = options->to_wall_time) {
    if (*to <= start) return OutOfWindow("starts after --to, at " + FormatWallTime(start));
    window.to_time = *to - start;
  }
  return {};
}

// The others show all that was recorded, whichever processes the recording followed.
bool NarrowsToProcesses(const QueryOptions& options) {
  return options.command != Command::kQuery && options.command != Command::kText &&
         options.command != Command::kInfo && !options.exports_tables();
}

// No other file that tracerq writes has command lines in it.
bool MasksCommandLines(const QueryOptions& options) {
  return (options.exports_tables() || options.export_format == "perfetto") &&
         !options.keeps_command_lines;
}

Status SetWindow(LoadedTrace* loaded) {
  RETURN_IF_ERROR(ResolveWallTimes(*loaded->model, &loaded->options));
  const WindowRequest& request = loaded->options.window;
  const bool is_of_processes = NarrowsToProcesses(loaded->options);
  Result<Window> window = is_of_processes || request.from_time || request.to_time
                              ? ChooseWindow(request, *loaded->model)
                              : WholeWindow(*loaded->model);
  if (!window.ok()) return OutOfWindow(window.status().message());
  loaded->window = *std::move(window);
  if (!is_of_processes) {
    loaded->window.processes.clear();
    loaded->window.cgroup = kNone;
  }
  return {};
}

Status CheckUsersRules(const LoadedTrace& loaded) {
  if (!loaded.options.rules) return {};
  const Result<std::vector<std::string>> warnings =
      CheckRules(*loaded.options.rules, loaded.model->layouts);
  if (!warnings.ok()) return Error("{}: {}", loaded.options.trace, warnings.status().message());
  for (const std::string& warning : *warnings)
    Warn(fmt::format("warning: {}: {}", loaded.options.trace, warning));
  return {};
}

void WarnOf(Stats::Severity severity, const LoadedTrace& loaded) {
  for (const std::string& trouble : loaded.model->stats.Describe(severity))
    Warn(fmt::format("warning: {}: {}", loaded.options.trace, trouble));
}

std::vector<ChartGap> ListGaps(const RecordingFiles& recording) {
  std::vector<ChartGap> gaps;
  for (const TracePart& part : recording.parts) {
    if (part.gap_before > 0) gaps.push_back({part.gap_start(), part.start()});
  }
  return gaps;
}

}  // namespace

Result<std::unique_ptr<TraceModel>> ReadRecording(RecordingFiles recording,
                                                  const QueryOptions& options,
                                                  const LoadHooks& hooks) {
  const std::string name = recording.Name();
  ASSIGN_OR_RETURN(const std::shared_ptr<TraceBytes> bytes,
                   OpenRecording(&recording, hooks.on_lost_file));
  ASSIGN_OR_RETURN(std::unique_ptr<TraceModel> trace,
                   LoadTrace(bytes, name == "-" ? "standard input" : name, hooks.on_progress,
                             options.rules.get()));
  // What the importers have freed is in small pieces, which large tables cannot use.
  if (recording.parts.size() > 1) malloc_trim(0);
  DescribeSeries(recording, trace.get());
  trace->kernel_variables = options.kernel_variables;
  return trace;
}

Result<LoadedTrace> LoadRecording(const RecordingFiles& recording, const QueryOptions& options,
                                  const LoadHooks& hooks) {
  LoadedTrace loaded{options};
  const std::string& name = loaded.options.trace =
      options.trace_title.empty() ? recording.Name() : options.trace_title;
  ASSIGN_OR_RETURN(loaded.model, ReadRecording(recording, options, hooks));
  loaded.gaps = ListGaps(recording);
  RETURN_IF_ERROR(CheckUsersRules(loaded));
  if (const std::string_view why = loaded.model->FindMetadata(kUnpackingError); !why.empty())
    Warn(fmt::format("warning: {} can't be unpacked whole: {}", name, why));
  WarnOf(Stats::Severity::kError, loaded);
  if (!options.symbol_directories.empty()) {
    ASSIGN_OR_RETURN(const size_t matched,
                     AddSymbolsFrom(options.symbol_directories, loaded.model.get()));
    if (matched == 0)
      Warn(fmt::format("warning: no file of --symbols has the build ID of any code in {}", name));
  }
  if (const Status chosen = SetWindow(&loaded); !chosen.ok())
    return Status(name + " " + chosen.message(), chosen.error_number());
  if (MasksCommandLines(options)) {
    if (const Status masked = MaskCredentialsIn(loaded.model.get()); !masked.ok())
      return Error("{} {}", name, masked.message());
  }
  const bool tells_of_losses =
      options.command == Command::kInfo || options.is_report() || options.limit_bytes;
  if (!tells_of_losses) WarnOf(Stats::Severity::kDataLoss, loaded);
  return loaded;
}

bool IsOutOfWindow(const Status& status) { return status.error_number() == ERANGE; }

}  // namespace tracerd
