// tracerq's command line.

#ifndef TRACERD_ANALYSIS_CLI_OPTIONS_H_
#define TRACERD_ANALYSIS_CLI_OPTIONS_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/model/window_choice.h"
#include "analysis/sql/result_writers.h"

namespace tracerd {

inline constexpr int kExitDone = 0;
inline constexpr int kExitFailed = 1;
inline constexpr int kExitBadUsage = 2;
// There is a result, but some of the files are not in it.
inline constexpr int kExitSkippedFiles = 3;

struct RuleSet;

struct WatchOptions {
  std::optional<int64_t> max_size;
  // Each is empty for none.
  std::string metrics_file;
  std::string address;
  std::string hook;
};

struct QueryOptions {
  enum class Command { kQuery, kText, kInfo, kNow, kReport, kStalls, kDiff, kExport, kWatch, kTop };

  bool is_report() const {
    return command == Command::kNow || command == Command::kReport || command == Command::kStalls;
  }
  bool exports_tables() const { return export_format == "sqlite" || export_format == "csv"; }

  Command command = Command::kQuery;
  // Files, directories and patterns.
  std::vector<std::string> traces;
  // Answer as for several recordings, even if there is one.
  bool is_per_trace = false;
  // Zero for one on each CPU.
  size_t jobs = 0;
  // Unix time. Each recording turns them into the times of its `window`.
  std::optional<int64_t> from_wall_time;
  std::optional<int64_t> to_wall_time;
  // The name of the recording at hand, in its own copy of the options.
  std::string trace;
  // What messages call it, if not by its file's name.
  std::string trace_title;
  std::string second_trace;
  std::optional<std::string> sql;
  ResultFormat format = ResultFormat::kTable;
  // A report's text has every finding and table, and not a screenful.
  bool shows_all = false;
  std::string output;
  std::map<std::string, uint64_t, std::less<>> kernel_variables;
  std::vector<std::string> symbol_directories;
  std::optional<std::string> rules_path;
  // That file, read once for all recordings.
  std::shared_ptr<const RuleSet> rules;
  WindowRequest window;
  std::optional<uint64_t> limit_bytes;
  // Of findings: "kill" and "leak".
  std::vector<std::string> failing_kinds;
  // For `watch` and `top`. Empty for the default.
  std::string history;
  // For `top`, in Unix time.
  std::optional<int64_t> at_time;
  WatchOptions watch;
  // These are for `export`.
  std::string export_format;
  std::vector<std::string> tables;
  std::string stack_kind;
  bool is_at_peak = false;
  bool keeps_command_lines = false;
};

// Returns an exit status if there is nothing more to do.
std::optional<int> ParseQueryCommandLine(int argc, char** argv, QueryOptions* options);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_CLI_OPTIONS_H_
