#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <exception>

#include "analysis/cli/commands.h"
#include "analysis/cli/terminal.h"

namespace tracerd {
namespace {

Status Run(const QueryOptions& options) {
  using Command = QueryOptions::Command;
  const RewriteGuard guard(options.trace);
  ASSIGN_OR_RETURN(const std::unique_ptr<TraceModel> trace, LoadForCommand(options.trace, options));
  switch (options.command) {
    case Command::kQuery:
      return RunQuery(*trace, guard, options);
    case Command::kText:
      return PrintText(*trace);
    case Command::kInfo:
      return PrintInfo(*trace);
    case Command::kReport:
    case Command::kStalls:
      return PrintReport(*trace, options);
    case Command::kExport:
      return Export(*trace, options);
    case Command::kDiff:
      break;
  }
  return PrintDiff(*trace, options);
}

// The trace is mapped, so a file that shrinks shows as a fault.
void OnBusError(int) {
  constexpr std::string_view kMessage =
      "tracerq: the trace was cut short, or its disk failed, while it was being read\n";
  std::ignore = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  std::_Exit(kExitFailed);
}

}  // namespace
}  // namespace tracerd

int main(int argc, char** argv) {
  tracerd::QueryOptions options;
  if (const std::optional<int> status = tracerd::ParseQueryCommandLine(argc, argv, &options))
    return *status;
  std::signal(SIGBUS, tracerd::OnBusError);
  tracerd::Status status;
  try {
    status = tracerd::Run(options);
  } catch (const std::bad_alloc&) {
    status = tracerd::Error("out of memory");
  } catch (const std::exception& error) {
    status = tracerd::Error("{}", error.what());
  }
  tracerd::FlushOut();
  if (!status.ok()) tracerd::Warn(status.message());
  return status.ok() ? tracerd::kExitDone : tracerd::kExitFailed;
}
