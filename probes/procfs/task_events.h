#ifndef TRACERD_PROBES_PROCFS_TASK_EVENTS_H_
#define TRACERD_PROBES_PROCFS_TASK_EVENTS_H_

#include <memory>

#include "probes/procfs/task_names.h"

namespace tracerd {

class FtraceSource;

// TaskNames, fed with the kernel's events about tasks where the recording has kernel events.
std::unique_ptr<TaskNames> MakeTaskNames(const SourceContext& context, const Procfs& proc,
                                         FtraceSource* kernel);

}  // namespace tracerd

#endif  // TRACERD_PROBES_PROCFS_TASK_EVENTS_H_
