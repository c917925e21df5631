#ifndef TRACERD_PROBES_MEMORY_CGROUP_POLLER_H_
#define TRACERD_PROBES_MEMORY_CGROUP_POLLER_H_

#include <memory>

#include "probes/data_source.h"

namespace tracerd {

class FtraceSource;

// Polls the usage, limits, events and pressure of each cgroup, and does so at once after a kill.
std::unique_ptr<DataSource> MakeCgroupPoller(const SourceContext& context, const Procfs& proc,
                                             FtraceSource* kernel);

}  // namespace tracerd

#endif  // TRACERD_PROBES_MEMORY_CGROUP_POLLER_H_
