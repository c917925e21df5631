#ifndef TRACERD_PROBES_PERSISTENT_JOURNAL_REPLAY_H_
#define TRACERD_PROBES_PERSISTENT_JOURNAL_REPLAY_H_

#include <cstdint>

#include "probes/persistent/rescued_ring.h"
#include "transport/packet_sink.h"

namespace tracerd {

// Whether the journal names all the tasks that there were.
bool HasCheckpoint(const RescuedRing& ring);

// Writes the packets that the recording had put into the ring, each once, and the trace's start.
void ReplayJournal(const RescuedRing& ring, uint8_t buffer, PacketSink* sink);

}  // namespace tracerd

#endif  // TRACERD_PROBES_PERSISTENT_JOURNAL_REPLAY_H_
