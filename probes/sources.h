// The list of data sources.

#ifndef TRACERD_PROBES_SOURCES_H_
#define TRACERD_PROBES_SOURCES_H_

#include <memory>
#include <vector>

#include "probes/data_source.h"

namespace tracerd {

// Returns null if the recording does not ask for that source. The earlier ones are prepared.
using SourceFactory = std::unique_ptr<DataSource> (*)(SourceContext* context);

// For a recording of the running machine.
std::vector<SourceFactory> LiveSources();
// For the replay of a dump, beside which the running machine would only mislead.
std::vector<SourceFactory> DumpSources();

}  // namespace tracerd

#endif  // TRACERD_PROBES_SOURCES_H_
