#include "daemon/cli/commands.h"

#include <unistd.h>

#include "base/files.h"
#include "daemon/cli/summary.h"
#include "daemon/service/control_socket.h"

namespace tracerd {

int ExitStatus(const Status& status, int on_failure) {
  if (status.ok()) return kExitDone;
  Say(status.message());
  return on_failure;
}

int PrintResult(std::string_view text) {
  return ExitStatus(WriteAll(STDOUT_FILENO, text, "standard output"));
}

std::string SocketPath(const Options& options) {
  return options.socket.empty() ? kDefaultSocket : options.socket;
}

}  // namespace tracerd
