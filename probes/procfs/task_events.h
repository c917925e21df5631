#ifndef TRACERD_PROBES_PROCFS_TASK_EVENTS_H_
#define TRACERD_PROBES_PROCFS_TASK_EVENTS_H_

#include <memory>

#include "probes/data_source.h"

namespace tracerd {

// TaskNames, fed with the kernel's events about tasks where the recording has kernel events.
std::unique_ptr<DataSource> MakeTaskNames(SourceContext* context);

}  // namespace tracerd

#endif  // TRACERD_PROBES_PROCFS_TASK_EVENTS_H_
