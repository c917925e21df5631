#ifndef TRACERD_PROBES_MEMORY_CGROUP_FOLLOWER_H_
#define TRACERD_PROBES_MEMORY_CGROUP_FOLLOWER_H_

#include <memory>

#include "probes/data_source.h"

namespace tracerd {

class FtraceSource;
class TaskNames;

// The kernel follows the forks of a traced cgroup's tasks. This adds the tasks that join it.
std::unique_ptr<DataSource> MakeCgroupFollower(const SourceContext& context, FtraceSource* kernel,
                                               TaskNames* names);

}  // namespace tracerd

#endif  // TRACERD_PROBES_MEMORY_CGROUP_FOLLOWER_H_
