// Each of tracerq's commands prints its result.

#ifndef TRACERD_ANALYSIS_CLI_COMMANDS_H_
#define TRACERD_ANALYSIS_CLI_COMMANDS_H_

#include "analysis/cli/options.h"
#include "analysis/cli/recording_set.h"
#include "analysis/cli/rewrite_guard.h"
#include "analysis/report/report.h"
#include "analysis/text/display_text.h"
#include "base/status.h"

namespace tracerd {

TextLayout LayoutFor(const QueryOptions& options);

// Returns the exit status, if there was a result.
Result<int> RunCommand(const QueryOptions& options);

Status RunQuery(RecordingSet* recordings, const QueryOptions& options);
Status RunQueryOn(Database* database, const RewriteGuard& guard, const QueryOptions& options);
Status PrintText(RecordingSet* recordings);
Status PrintInfo(RecordingSet* recordings);
Status PrintReport(RecordingSet* recordings, const QueryOptions& options);
// Writes it as the options say, and judges it by --fail-on, which a `doubt` fails.
Status PrintBuiltReport(const Report& report, const std::optional<std::string>& doubt,
                        Database* database, const QueryOptions& options);
Status RunWatch(const QueryOptions& options);
Status RunTop(const QueryOptions& options);
Status Export(RecordingSet* recordings, const QueryOptions& options);
// Each is one recording.
Status PrintDiff(RecordingSet* first, RecordingSet* second, const QueryOptions& options);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_CLI_COMMANDS_H_
