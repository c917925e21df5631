// `export`: tables go into one file or folder, and any other format is a file for each recording.

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "analysis/cli/commands.h"
#include "analysis/cli/terminal.h"
#include "analysis/export/perfetto/perfetto_export.h"
#include "analysis/export/pprof.h"
#include "analysis/export/table_export.h"
#include "analysis/output/output_files.h"
#include "base/strings.h"

namespace tracerd {
namespace {

namespace fs = std::filesystem;

bool IsStandardOutput(const std::string& output) { return output.empty() || output == "-"; }

Status ExportStacks(const LoadedTrace& loaded) {
  const TraceModel& trace = *loaded.model;
  const QueryOptions& options = loaded.options;
  const bool is_pprof = options.export_format == "pprof";
  if (is_pprof && IsStandardOutput(options.output) && isatty(STDOUT_FILENO) != 0)
    return Error("pprof's format is binary: name a file with -o");
  const Result<Profile> profile =
      MakeProfile(trace, loaded.window, options.stack_kind, options.is_at_peak);
  if (!profile.ok()) return Error("{} {}", options.trace, profile.status().message());
  if (profile->heap_pages != 0) {
    Warn(
        fmt::format("warning: {} in malloc heaps is left out, since first touches there do not "
                    "tell what is kept. Record with --heap",
                    FormatBytes(profile->heap_pages)));
  } else if (profile->stacks.empty()) {
    Warn("warning: no stack holds anything at the end. --peak gives each process's peak");
  }
  const std::string bytes = is_pprof ? FormatPprof(trace, *profile) : FormatFolded(trace, *profile);
  if (!IsStandardOutput(options.output)) return WriteOutput(options.output, bytes);
  WriteOut(bytes);
  return {};
}

Status ExportToFile(const LoadedTrace& trace) {
  const QueryOptions& options = trace.options;
  if (options.export_format != "perfetto") return ExportStacks(trace);
  const bool cuts_processes = !options.window.processes.empty() || !options.window.cgroup.empty();
  return ExportPerfetto(*trace.model, trace.window, {cuts_processes, !options.keeps_command_lines},
                        options.output);
}

std::string ExtensionOf(const std::string& format) {
  return format == "pprof" ? "pb.gz" : format == "perfetto" ? "pftrace" : format;
}

// A trace chooses its host's name, so only plain characters of it reach a path.
std::string StemFor(const TraceModel& trace) {
  constexpr size_t kLongest = 64;
  std::string stem(trace.FindMetadata("system_hostname").substr(0, kLongest));
  std::ranges::replace_if(
      stem, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; }, '_');
  return stem.empty() || stem.starts_with('-') ? "trace" + stem : stem;
}

Status ExportEachToFile(RecordingSet* recordings, const QueryOptions& options) {
  if (IsStandardOutput(options.output))
    return Error("each recording gets a file of its own: name a folder for them with -o");
  RETURN_IF_ERROR(MakeOutputFolder(options.output));
  if (std::error_code error; !fs::is_empty(options.output, error))
    return Error("{} is not empty: name a new folder for the files", options.output);

  std::map<std::string, int> counts;
  const auto write = [&](LoadedTrace& trace) {
    const std::string stem = StemFor(*trace.model);
    trace.options.output =
        fs::path(options.output) /
        fmt::format("{}.{}.{}", stem, ++counts[stem], ExtensionOf(options.export_format));
    const Status written = ExportToFile(trace);
    if (!written.ok()) return recordings->Skip(written);
    WriteOut(Printable(trace.options.output + " from " + trace.options.trace) + "\n");
  };
  return recordings->ForEach(RecordingSet::Results::kLarge, [&](LoadedTrace loaded) {
    return Sequel([&, trace = std::make_shared<LoadedTrace>(std::move(loaded))] {
      write(*trace);
      return Status();
    });
  });
}

Status ExportTables(RecordingSet* recordings, const QueryOptions& options) {
  using Format = TableExport::Format;
  const Format format = options.export_format == "csv" ? Format::kCsv : Format::kSqlite;
  ASSIGN_OR_RETURN(const std::unique_ptr<TableExport> tables,
                   TableExport::Open(format, options.output, options.tables));
  const auto add = [&](const LoadedTrace& trace) -> Status {
    ASSIGN_OR_RETURN(const std::unique_ptr<Database> database, trace.OpenDatabase());
    const auto chosen = tables->ChooseTables(database.get());
    const auto masks =
        options.keeps_command_lines ? ThreadNameMasks() : ThreadNameMasks(*trace.model);
    if (chosen.ok()) return tables->Add(database.get(), *chosen, trace.options.trace, masks);
    recordings->Skip(Error("{} {}", trace.options.trace, chosen.status().message()));
    return {};
  };
  RETURN_IF_ERROR(recordings->ForEach(RecordingSet::Results::kLarge, [&](LoadedTrace loaded) {
    return Sequel(
        [&, trace = std::make_shared<LoadedTrace>(std::move(loaded))] { return add(*trace); });
  }));
  return tables->Finish();
}

}  // namespace

Status Export(RecordingSet* recordings, const QueryOptions& options) {
  if (options.exports_tables()) return ExportTables(recordings, options);
  if (!recordings->is_one()) return ExportEachToFile(recordings, options);
  ASSIGN_OR_RETURN(const LoadedTrace trace, recordings->LoadOne());
  return ExportToFile(trace);
}

}  // namespace tracerd
