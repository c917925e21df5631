// tracerd's commands. Each returns its exit status.

#ifndef TRACERD_DAEMON_CLI_COMMANDS_H_
#define TRACERD_DAEMON_CLI_COMMANDS_H_

#include <string_view>

#include "base/status.h"
#include "daemon/cli/options.h"
#include "daemon/cli/recording_plan.h"

namespace tracerd {

int RecordOnce(const Options& options);
int Recover(const Options& options);
int Serve(const Options& options);

// These read tracefs themselves.
int DryRun(const Options& options, const RecordingPlan& plan);
int Check(const Options& options);
int List(const Options& options);
int Dump(const Options& options);
int Clean(const Options& options);

// These ask the service.
int PrintStatus(const Options& options);
int StopRecording(const Options& options);
int SaveSnapshot(const Options& options);
int FireTrigger(const Options& options, const std::string& name);

// Says what went wrong, if anything did.
int ExitStatus(const Status& status, int on_failure = kExitFailed);
int PrintResult(std::string_view text);
std::string SocketPath(const Options& options);

}  // namespace tracerd

#endif  // TRACERD_DAEMON_CLI_COMMANDS_H_
