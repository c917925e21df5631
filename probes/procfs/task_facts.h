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
  // The name of the file that it runs. Empty for a kernel thread, and without the right to see it.
  std::string executable;
  // It has not called `exec` since it was forked.
  bool is_fork = false;
  uint64_t start_time = 0;
  std::string cgroup;
};

struct WantedFacts {
  bool command_line = true;
  bool start_time = false;
  bool cgroup = false;
  // Otherwise they are masked, in the name as well.
  bool credentials = false;
};

// It can block, so it belongs on a Worker.
TaskFacts ReadTaskFacts(const Procfs& proc, int32_t tid, const WantedFacts& wanted);

// While `cmdline` or `smaps_rollup` is read, the kernel holds on to the process's memory. If that
// process is the OOM killer's victim, nothing is freed and others are killed. So this is false
// while the machine is nearly out of memory.
bool MayHoldAddressSpaces(const Procfs& proc);

}  // namespace tracerd

#endif  // TRACERD_PROBES_PROCFS_TASK_FACTS_H_
