#include <csignal>

#include "daemon/cli/commands.h"
#include "daemon/cli/options.h"
#include "daemon/service/probes_link.h"
#include "probes/probes_process.h"
#include "probes/unwinder/unwinder_process.h"

namespace tracerd {
namespace {

int Run(const Options& options) {
  switch (options.command) {
    case Command::kRecord:
      return RecordOnce(options);
    case Command::kCheck:
      return Check(options);
    case Command::kList:
      return List(options);
    case Command::kDump:
      return Dump(options);
    case Command::kRecover:
      return Recover(options);
    case Command::kServe:
      return Serve(options);
    case Command::kStatus:
      return PrintStatus(options);
    case Command::kStop:
      return StopRecording(options);
    case Command::kClean:
      return Clean(options);
    case Command::kSnapshot:
      return SaveSnapshot(options);
    case Command::kTrigger:
      return FireTrigger(options, options.argument);
    case Command::kProbes:
      RunProbes(UniqueFd(kProbesSocket), options.tracefs);
      return kExitDone;
    case Command::kUnwinder:
      return RunUnwinder().ok() ? kExitDone : kExitFailed;
  }
  return kExitBadUsage;
}

}  // namespace
}  // namespace tracerd

int main(int argc, char** argv) {
  // A closed pipe and a file size limit are errors to report, after tracefs is restored.
  for (const int ignored : {SIGPIPE, SIGXFSZ}) std::signal(ignored, SIG_IGN);
  tracerd::Options options;
  if (const std::optional<int> status = tracerd::ParseCommandLine(argc, argv, &options))
    return *status;
  return tracerd::Run(options);
}
