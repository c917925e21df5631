#include <unistd.h>

#include <filesystem>

#include "analysis/cli/commands.h"
#include "analysis/cli/terminal.h"
#include "analysis/export/perfetto/perfetto_export.h"
#include "analysis/export/pprof.h"
#include "base/files.h"
#include "base/strings.h"

namespace tracerd {

Status Export(const TraceModel& trace, const QueryOptions& options) {
  if (std::error_code absent; std::filesystem::equivalent(options.trace, options.output, absent))
    return Error("{} is the trace itself: give the export another name", options.output);
  if (options.export_format == "perfetto") return ExportPerfetto(trace, options.output);
  const bool is_pprof = options.export_format == "pprof";
  const bool is_to_standard_output = options.output.empty() || options.output == "-";
  if (is_pprof && is_to_standard_output && isatty(STDOUT_FILENO) != 0)
    return Error("pprof's format is binary: name a file with -o");
  const Result<Profile> profile = MakeProfile(trace, options.stack_kind, options.is_at_peak);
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
  if (!is_to_standard_output) return WriteFile(options.output, bytes);
  WriteOut(bytes);
  return {};
}

}  // namespace tracerd
