#ifndef TRACERD_PROBES_PROCFS_SYSTEM_SOURCE_H_
#define TRACERD_PROBES_PROCFS_SYSTEM_SOURCE_H_

#include <memory>

#include "probes/data_source.h"

namespace tracerd {

// What every recording of the running machine has: its description, its clocks, and the time.
std::unique_ptr<DataSource> MakeSystemSource(const SourceContext& context, const Procfs& proc);

}  // namespace tracerd

#endif  // TRACERD_PROBES_PROCFS_SYSTEM_SOURCE_H_
