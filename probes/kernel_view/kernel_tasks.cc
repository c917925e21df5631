#include "probes/kernel_view/kernel_tasks.h"

#include <array>
#include <unordered_set>

namespace tracerd {
namespace {

// A task's number at one depth of PID namespaces, and the namespace that it has it in.
std::array<uint64_t, 2> ReadId(KernelView* kernel, uint64_t ids, uint64_t level) {
  const KernelLayout& layout = kernel->layout;
  if (kernel->Read(ids, layout.ids.level) < level) return {};
  return kernel->ReadAll(ids + layout.ids.numbers.offset() + level * layout.id_size,
                         layout.id.number, layout.id.space);
}

}  // namespace

KernelTasks::KernelTasks(KernelView* kernel, const Procfs& proc) : kernel_(kernel) {
  const KernelLayout& layout = kernel->layout;
  const auto [own_task, own_ids] =
      kernel->ReadAll(kernel->CurrentTask(), layout.task.leader, layout.task.ids);
  const uint64_t level = proc.HasKernelIds() ? 0 : kernel->Read(own_ids, layout.ids.level);
  const uint64_t own_space = ReadId(kernel, own_ids, level)[1];

  // The list is a ring. A task that ends under the reader may lead out of it, or into another.
  std::unordered_set<uint64_t> seen;
  for (uint64_t task = own_task; seen.insert(task).second;) {
    const auto [next, ids] = kernel->ReadAll(task, layout.task.next, layout.task.ids);
    if (next == 0) break;
    if (const auto [number, space] = ReadId(kernel, ids, level); space == own_space)
      tasks_[proc.Translate(static_cast<int64_t>(number))] = task;
    task = next - layout.task.next.offset();
  }
}

uint64_t KernelTasks::FindFile(int32_t pid, uint64_t descriptor) const {
  const auto task = tasks_.find(pid);
  return task != tasks_.end() ? kernel_->FindFile(task->second, descriptor) : 0;
}

}  // namespace tracerd
