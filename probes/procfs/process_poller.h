#ifndef TRACERD_PROBES_PROCFS_PROCESS_POLLER_H_
#define TRACERD_PROBES_PROCFS_PROCESS_POLLER_H_

#include <memory>

#include "probes/data_source.h"

namespace tracerd {

class FtraceSource;
class TaskNames;

// Polls each process's memory and oom_score_adj. It writes the processes that have changed as data,
// and keeps a baseline of each, so that a file which begins later knows the idle ones too.
std::unique_ptr<DataSource> MakeProcessPoller(const SourceContext& context, const Procfs& proc,
                                              FtraceSource* kernel, TaskNames* names);

}  // namespace tracerd

#endif  // TRACERD_PROBES_PROCFS_PROCESS_POLLER_H_
