// Which data sources there are, and what each is given.

#ifndef TRACERD_PROBES_SOURCES_H_
#define TRACERD_PROBES_SOURCES_H_

#include "probes/source_list.h"

namespace tracerd {

class Atrace;
class RingHub;

// For a recording of the running machine. `hub` is null if it wants no kernel events.
SourceList LiveSources(RingHub* hub, Atrace* atrace, const control::Origin& origin);
// For the replay of a dump, beside which the running machine would only mislead.
SourceList DumpSources(RingHub* hub);
// For the ring of an earlier boot.
SourceList FrozenSources(RingHub* hub);

}  // namespace tracerd

#endif  // TRACERD_PROBES_SOURCES_H_
