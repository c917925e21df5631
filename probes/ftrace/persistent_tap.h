#ifndef TRACERD_PROBES_FTRACE_PERSISTENT_TAP_H_
#define TRACERD_PROBES_FTRACE_PERSISTENT_TAP_H_

#include <functional>
#include <memory>

#include "probes/ftrace/tap.h"
#include "probes/ftrace/tracefs/instance.h"

namespace tracerd {

// The instance whose ring outlives a crash. Its events are left there for the next boot, so it has
// no rings to drain. `release` takes the instance when the tap goes.
std::shared_ptr<Tap> MakePersistentTap(std::shared_ptr<Instance> instance,
                                       std::function<void(std::shared_ptr<Instance>)> release);

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_PERSISTENT_TAP_H_
