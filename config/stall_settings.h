// The category `stalls` is more than a list of events. It also takes the kernel's stack when a
// thread blocks, filters the events of futexes, probes the functions that enforce CPU quotas, and
// tells what long sleeps were in.

#ifndef TRACERD_CONFIG_STALL_SETTINGS_H_
#define TRACERD_CONFIG_STALL_SETTINGS_H_

#include "config/settings.h"

namespace tracerd {

// Replaces the category with what it stands for, since Android's `atrace` does not know it. All of
// that is optional, so the recording has as much as the kernel and the user's permissions allow.
void ExpandStallsCategory(FtraceSettings* ftrace);

}  // namespace tracerd

#endif  // TRACERD_CONFIG_STALL_SETTINGS_H_
