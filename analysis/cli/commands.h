// Each of tracerq's commands prints its result.

#ifndef TRACERD_ANALYSIS_CLI_COMMANDS_H_
#define TRACERD_ANALYSIS_CLI_COMMANDS_H_

#include <memory>
#include <string>

#include "analysis/cli/options.h"
#include "analysis/cli/rewrite_guard.h"
#include "analysis/model/trace_model.h"
#include "base/status.h"

namespace tracerd {

// Shows progress on a terminal, and warns of damage. For a report, a diff or an export, it sets the
// focus.
Result<std::unique_ptr<TraceModel>> LoadForCommand(const std::string& path,
                                                   const QueryOptions& options);

Status RunQuery(const TraceModel& trace, const RewriteGuard& guard, const QueryOptions& options);
Status PrintText(const TraceModel& trace);
Status PrintInfo(const TraceModel& trace);
Status PrintReport(const TraceModel& trace, const QueryOptions& options);
Status Export(const TraceModel& trace, const QueryOptions& options);
Status PrintDiff(const TraceModel& before, const QueryOptions& options);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_CLI_COMMANDS_H_
