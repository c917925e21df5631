#include <sqlite3.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <exception>

#include "analysis/cli/commands.h"
#include "analysis/cli/terminal.h"

namespace tracerd {
namespace {

// The trace is mapped, so a file that shrinks shows as a fault.
void OnBusError(int) {
  constexpr std::string_view kMessage =
      "tracerq: the trace was cut short, or its disk failed, while it was being read\n";
  std::ignore = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  std::_Exit(kExitFailed);
}

// Each table that spills holds a descriptor, and so may each gzipped file of a series.
void RaiseDescriptorLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace
}  // namespace tracerd

int main(int argc, char** argv) {
  tracerd::QueryOptions options;
  if (const std::optional<int> status = tracerd::ParseQueryCommandLine(argc, argv, &options))
    return *status;
  std::signal(SIGBUS, tracerd::OnBusError);
  tracerd::RaiseDescriptorLimit();
  // Its statistics take a lock for each allocation, which traces that are queried at once fight
  // over.
  sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  tracerd::Result<int> status = tracerd::kExitDone;
  try {
    status = tracerd::RunCommand(options);
  } catch (const std::bad_alloc&) {
    status = tracerd::Error("out of memory");
  } catch (const std::exception& error) {
    status = tracerd::Error("{}", error.what());
  }
  tracerd::FlushOut();
  if (!status.ok()) tracerd::Warn(status.status().message());
  return status.ok() ? *status : tracerd::kExitFailed;
}
