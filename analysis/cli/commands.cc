#include "analysis/cli/commands.h"

#include <unistd.h>

#include "analysis/cli/symbol_files.h"
#include "analysis/cli/terminal.h"
#include "analysis/reader/trace_loader.h"
#include "analysis/rules/rules.h"
#include "base/clock.h"
#include "base/strings.h"

namespace tracerd {
namespace {

// Nothing for a short load.
class ProgressLine {
 public:
  ~ProgressLine() {
    if (is_shown_) std::fputs("\r\x1b[K", stderr);
  }

  void Update(double done) {
    const int percent = static_cast<int>(done * 100);
    if (std::exchange(percent_, percent) == percent || ClockNanos(CLOCK_MONOTONIC) < show_time_ ||
        isatty(STDERR_FILENO) == 0)
      return;
    is_shown_ = true;
    fmt::print(stderr, "\rLoading: {}%", percent);
  }

 private:
  const uint64_t show_time_ = ClockNanos(CLOCK_MONOTONIC) + 500 * kNanosPerMilli;
  int percent_ = 0;
  bool is_shown_ = false;
};

Result<std::unique_ptr<TraceModel>> LoadWithProgress(const std::string& path,
                                                     const RuleSet* rules) {
  ASSIGN_OR_RETURN(const std::shared_ptr<TraceBytes> bytes, TraceBytes::Open(path));
  ProgressLine progress;
  return LoadTrace(
      bytes, path == "-" ? "standard input" : path, [&](double done) { progress.Update(done); },
      rules);
}

Result<std::unique_ptr<TraceModel>> LoadWithRules(const std::string& path,
                                                  const QueryOptions& options) {
  if (!options.rules_path) return LoadWithProgress(path, nullptr);
  ASSIGN_OR_RETURN(const RuleSet rules, ReadRules(*options.rules_path));
  ASSIGN_OR_RETURN(std::unique_ptr<TraceModel> trace, LoadWithProgress(path, &rules));
  ASSIGN_OR_RETURN(const std::vector<std::string> warnings, CheckRules(rules, trace->layouts));
  for (const std::string& warning : warnings) Warn("warning: " + warning);
  return trace;
}

}  // namespace

Result<std::unique_ptr<TraceModel>> LoadForCommand(const std::string& path,
                                                   const QueryOptions& options) {
  ASSIGN_OR_RETURN(std::unique_ptr<TraceModel> trace, LoadWithRules(path, options));
  trace->kernel_variables = options.kernel_variables;
  for (const std::string& damage : trace->stats.Describe(Stats::Severity::kError))
    Warn(fmt::format("warning: {}: {}", path, damage));
  const bool is_report = options.command == QueryOptions::Command::kReport ||
                         options.command == QueryOptions::Command::kStalls;
  const bool is_diff = options.command == QueryOptions::Command::kDiff;
  if (!options.symbol_directories.empty()) {
    ASSIGN_OR_RETURN(const size_t matched, AddSymbolsFrom(options.symbol_directories, trace.get()));
    if (matched == 0)
      Warn(fmt::format("warning: no file of --symbols has the build ID of any code in {}", path));
  }
  if (is_report || is_diff || options.command == QueryOptions::Command::kExport) {
    const Status focused = FocusTrace(options.focus, trace.get());
    if (!focused.ok()) return Error("{} {}", path, focused.message());
  }
  const bool tells_of_losses =
      options.command == QueryOptions::Command::kInfo || is_report || options.limit_bytes;
  if (!tells_of_losses) {
    for (const std::string& loss : trace->stats.Describe(Stats::Severity::kDataLoss))
      Warn(fmt::format("warning: {}: {}", path, loss));
  }
  return trace;
}

}  // namespace tracerd
