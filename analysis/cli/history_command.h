// `report`, `query`, `diff` and `info` on a history.

#ifndef TRACERD_ANALYSIS_CLI_HISTORY_COMMAND_H_
#define TRACERD_ANALYSIS_CLI_HISTORY_COMMAND_H_

#include <string>

#include "analysis/cli/options.h"
#include "analysis/history/history_reader.h"

namespace tracerd {

bool NamesHistory(const QueryOptions& options);
Status RunOnHistory(const QueryOptions& options);

// Into a new file in the working directory. Returns its name.
Result<std::string> WritePageOfHistory(const history::HistoryReader& reader, int64_t from_time,
                                       int64_t to_time, const std::string& cgroup);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_CLI_HISTORY_COMMAND_H_
