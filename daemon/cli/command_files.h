#ifndef TRACERD_DAEMON_CLI_COMMAND_FILES_H_
#define TRACERD_DAEMON_CLI_COMMAND_FILES_H_

#include <string>

#include "protos/control.pb.h"

namespace tracerd {

// Adds the program and its libraries, so that its allocator can be probed before its first call.
// Those that are not found here are probed a little later, once they are mapped.
void DescribeCommandFiles(const std::string& program, control::Origin* origin);

}  // namespace tracerd

#endif  // TRACERD_DAEMON_CLI_COMMAND_FILES_H_
