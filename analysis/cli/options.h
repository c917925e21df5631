// tracerq's command line.

#ifndef TRACERD_ANALYSIS_CLI_OPTIONS_H_
#define TRACERD_ANALYSIS_CLI_OPTIONS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "analysis/model/focusing.h"
#include "analysis/sql/result_writers.h"

namespace tracerd {

inline constexpr int kExitDone = 0;
inline constexpr int kExitFailed = 1;
inline constexpr int kExitBadUsage = 2;

struct QueryOptions {
  enum class Command { kQuery, kText, kInfo, kReport, kDiff };

  Command command = Command::kQuery;
  std::string trace;
  std::string second_trace;
  std::optional<std::string> sql;
  ResultFormat format = ResultFormat::kTable;
  std::string output;
  std::map<std::string, uint64_t, std::less<>> kernel_variables;
  // These are for `report` and `diff`.
  FocusRequest focus;
  std::optional<uint64_t> limit_bytes;
};

// Returns an exit status if there is nothing more to do.
std::optional<int> ParseQueryCommandLine(int argc, char** argv, QueryOptions* options);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_CLI_OPTIONS_H_
