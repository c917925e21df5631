#ifndef TRACERD_PROBES_CENSUS_CENSUS_SOURCE_H_
#define TRACERD_PROBES_CENSUS_CENSUS_SOURCE_H_

#include <memory>

#include "probes/data_source.h"

namespace tracerd {

class FtraceSource;

// Takes an inventory, with a census of pages, at the start, the end, each snapshot and each kill,
// and when what it lists has grown: a memfd is gone with its process, and its name with it.
std::unique_ptr<DataSource> MakeCensusSource(const SourceContext& context, const Procfs& proc,
                                             FtraceSource* kernel);

}  // namespace tracerd

#endif  // TRACERD_PROBES_CENSUS_CENSUS_SOURCE_H_
