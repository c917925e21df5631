#ifndef TRACERD_PROBES_PERSISTENT_FROZEN_SOURCE_H_
#define TRACERD_PROBES_PERSISTENT_FROZEN_SOURCE_H_

#include <memory>

#include "probes/data_source.h"

namespace tracerd {

class RingHub;

// Replays the ring of an earlier boot, with that boot's packets. If the hub's tracefs is one of a
// RingStore's directories, it replays that.
std::unique_ptr<DataSource> MakeFrozenSource(const SourceContext& context, RingHub* hub);

}  // namespace tracerd

#endif  // TRACERD_PROBES_PERSISTENT_FROZEN_SOURCE_H_
