#ifndef TRACERD_PROBES_KERNEL_VIEW_KERNEL_TASKS_H_
#define TRACERD_PROBES_KERNEL_VIEW_KERNEL_TASKS_H_

#include <cstdint>
#include <unordered_map>

#include "probes/kernel_view/kernel_view.h"
#include "probes/procfs/procfs.h"

namespace tracerd {

// The processes of one moment, by the IDs that `proc` knows them by.
class KernelTasks {
 public:
  KernelTasks(KernelView* kernel, const Procfs& proc);

  KernelView* kernel() const { return kernel_; }
  // The `struct file` that a process has under that descriptor, or zero.
  uint64_t FindFile(int32_t pid, uint64_t descriptor) const;

 private:
  KernelView* const kernel_;
  // Their task_structs.
  std::unordered_map<int32_t, uint64_t> tasks_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_KERNEL_VIEW_KERNEL_TASKS_H_
