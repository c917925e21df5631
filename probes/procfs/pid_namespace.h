#ifndef TRACERD_PROBES_PROCFS_PID_NAMESPACE_H_
#define TRACERD_PROBES_PROCFS_PID_NAMESPACE_H_

#include <cstdint>

#include "probes/procfs/procfs.h"

namespace tracerd {

// The number under which `proc` lists the task that has `id` in a PID namespace. That is given by
// its inode, and zero stands for this process's. It returns zero if `proc` shows no such task, but
// does not look where the numbers are the same. It may walk all of /proc.
int32_t FindTaskOfNamespace(const Procfs& proc, uint64_t pid_namespace, int32_t id);

}  // namespace tracerd

#endif  // TRACERD_PROBES_PROCFS_PID_NAMESPACE_H_
