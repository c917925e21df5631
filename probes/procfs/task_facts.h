#ifndef TRACERD_PROBES_PROCFS_TASK_FACTS_H_
#define TRACERD_PROBES_PROCFS_TASK_FACTS_H_

#include <cstdint>
#include <string>

#include "probes/procfs/procfs.h"

namespace tracerd {

// What /proc says of one task.
struct TaskFacts {
  // Zero, like all else, if the task has ended.
  int32_t pid = 0;
  std::string name;

  // The rest is read only for a process's main thread.
  int32_t parent = 0;
  int64_t uid = 0;
  // The arguments, with a NUL after each.
  std::string command_line;
  uint64_t start_time = 0;
  std::string cgroup;
};

// It can block, so it belongs on a Worker.
TaskFacts ReadTaskFacts(const Procfs& proc, int32_t tid, bool with_start_time, bool with_cgroup);

}  // namespace tracerd

#endif  // TRACERD_PROBES_PROCFS_TASK_FACTS_H_
