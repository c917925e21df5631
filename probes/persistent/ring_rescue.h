#ifndef TRACERD_PROBES_PERSISTENT_RING_RESCUE_H_
#define TRACERD_PROBES_PERSISTENT_RING_RESCUE_H_

#include <string>

#include "probes/ftrace/tracefs/tracefs.h"

namespace tracerd {

// Without saved formats, a ring may be that of a tracerd with another RingStore, such as the
// host's.
enum class WhoseRing { kOwn, kAnyones };

// Moves what an earlier boot has left in that boot-mapped instance to its RingStore. When it
// succeeds, the ring may be erased. When it fails or is killed, the next call goes on from there.
// It waits for the disk.
Status RescueRing(Tracefs* tracefs, const std::string& instance, WhoseRing whose);

// Does that if there is such an instance, and returns the directory of the latest rescue.
Result<std::string> FindLastRing(Tracefs* tracefs, const std::string& instance, WhoseRing whose);

// For kOwn's refusal.
Status ExplainMissingFormats();

}  // namespace tracerd

#endif  // TRACERD_PROBES_PERSISTENT_RING_RESCUE_H_
