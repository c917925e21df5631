#ifndef TRACERD_DAEMON_CLI_RECOVER_COMMAND_H_
#define TRACERD_DAEMON_CLI_RECOVER_COMMAND_H_

#include <optional>
#include <string>

#include "base/status.h"

namespace tracerd {

// Rescues the last boot's ring. Returns its directory if it ends in a crash, and the service has no
// trace of that yet.
std::optional<std::string> FindUnrecoveredCrash(const std::string& tracefs_directory);
Status MarkRecovered(const std::string& directory);

}  // namespace tracerd

#endif  // TRACERD_DAEMON_CLI_RECOVER_COMMAND_H_
