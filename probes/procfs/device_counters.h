#ifndef TRACERD_PROBES_PROCFS_DEVICE_COUNTERS_H_
#define TRACERD_PROBES_PROCFS_DEVICE_COUNTERS_H_

#include <memory>

#include "probes/data_source.h"

namespace tracerd {

// Polls pressure, temperatures, frequencies, idle states, free blocks of pages, and disks.
std::unique_ptr<DataSource> MakeDeviceCounters(const SourceContext& context, const Procfs& proc);

}  // namespace tracerd

#endif  // TRACERD_PROBES_PROCFS_DEVICE_COUNTERS_H_
