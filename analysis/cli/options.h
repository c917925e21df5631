// tracerq's command line.

#ifndef TRACERD_ANALYSIS_CLI_OPTIONS_H_
#define TRACERD_ANALYSIS_CLI_OPTIONS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/model/focusing.h"
#include "analysis/sql/result_writers.h"

namespace tracerd {

inline constexpr int kExitDone = 0;
inline constexpr int kExitFailed = 1;
inline constexpr int kExitBadUsage = 2;

struct QueryOptions {
  enum class Command { kQuery, kText, kInfo, kReport, kStalls, kDiff, kExport };

  Command command = Command::kQuery;
  std::string trace;
  std::string second_trace;
  std::optional<std::string> sql;
  ResultFormat format = ResultFormat::kTable;
  std::string output;
  std::map<std::string, uint64_t, std::less<>> kernel_variables;
  std::vector<std::string> symbol_directories;
  std::optional<std::string> rules_path;
  FocusRequest focus;
  std::optional<uint64_t> limit_bytes;
  // These are for `export`.
  std::string export_format;
  std::string stack_kind;
  bool is_at_peak = false;
};

// Returns an exit status if there is nothing more to do.
std::optional<int> ParseQueryCommandLine(int argc, char** argv, QueryOptions* options);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_CLI_OPTIONS_H_
