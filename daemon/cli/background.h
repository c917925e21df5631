// --background: the foreground process stays until the recording runs, so that mistakes are seen.

#ifndef TRACERD_DAEMON_CLI_BACKGROUND_H_
#define TRACERD_DAEMON_CLI_BACKGROUND_H_

#include "base/status.h"

namespace tracerd {

// Returns only in the background process. The foreground one relays its messages, and exits
// when it detaches or ends.
Status ForkIntoBackground();

// Has the foreground process print this one's PID and exit with status 0.
void Detach();

}  // namespace tracerd

#endif  // TRACERD_DAEMON_CLI_BACKGROUND_H_
