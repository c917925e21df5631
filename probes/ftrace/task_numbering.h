#ifndef TRACERD_PROBES_FTRACE_TASK_NUMBERING_H_
#define TRACERD_PROBES_FTRACE_TASK_NUMBERING_H_

#include <memory>
#include <string>

#include "probes/ftrace/traced_task_ids.h"

namespace tracerd {

// The way from the process IDs that a user gives to those in the kernel's events. In a container
// there are up to three numberings: the user's, that of the probes' /proc, and the kernel's.
// Making one and calling it may block.
class TaskNumbering {
 public:
  // `pid_namespace` is the user's.
  TaskNumbering(Tracefs* tracefs, Muxer* muxer, uint64_t pid_namespace);

  Result<uint32_t> ToKernel(uint32_t users_id) const;
  // With the kernel's IDs.
  const Procfs& proc() const { return proc_; }
  // What the user should know. Empty if all numberings are the same.
  std::string Note() const;
  // Null unless /proc is a namespace's. Someone must close it.
  const std::shared_ptr<TracedTaskIds>& traced_ids() const { return traced_ids_; }

 private:
  bool IsUserInANamespace() const;

  const uint64_t pid_namespace_;
  Procfs proc_;
  std::shared_ptr<TracedTaskIds> traced_ids_;
  // Why there are none, though they are needed.
  Status failure_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_TASK_NUMBERING_H_
