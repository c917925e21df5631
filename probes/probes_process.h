#ifndef TRACERD_PROBES_PROBES_PROCESS_H_
#define TRACERD_PROBES_PROBES_PROCESS_H_

#include <string>

#include "base/unique_fd.h"

namespace tracerd {

// Serves the service at the other end of `socket` until that closes, and then restores tracefs.
// An empty `tracefs_directory` stands for the usual mount points.
void RunProbes(UniqueFd socket, const std::string& tracefs_directory);

}  // namespace tracerd

#endif  // TRACERD_PROBES_PROBES_PROCESS_H_
