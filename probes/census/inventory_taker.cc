#include "probes/census/inventory_taker.h"

#include <ctime>

#include "base/clock.h"
#include "probes/census/bpf_map_objects.h"
#include "probes/census/cgroup_objects.h"
#include "probes/census/kernel_inventory.h"
#include "probes/census/queue_objects.h"
#include "probes/census/shared_memory_inventory.h"
#include "probes/census/task_objects.h"
#include "protos/field_numbers.h"

namespace tracerd {

void InventoryTaker::Open() {
  Result<std::shared_ptr<KernelView>> kernel = Status("it is disabled");
  if (uses_bpf_) kernel = KernelView::Open();
  if (kernel.ok()) kernel_ = *kernel;
  census_.emplace(proc_, std::move(kernel));
}

Inventory InventoryTaker::Take(const SampleSize& size) {
  Inventory inventory{.time = BootNanos(), .wall_seconds = std::time(nullptr)};
  AddSlabCaches(proc_, &inventory);
  AddVmallocAreas(proc_, &inventory);
  const CgroupPaths cgroups = AddHolders(&inventory);
  census_->AddTo(&inventory, size, cgroups);
  std::vector<std::string> paths;
  for (const auto& [inode, path] : cgroups) paths.push_back(path);
  container_files_.AddTo(&inventory, paths);

  if (inventory.lacks_mapped_files && inventory.road != fields::MemoryInventory::Road::kBpf) {
    inventory.notes.insert(
        "Inventories lack shared memory that is mapped, but neither open nor in a directory: to "
        "see it takes BPF or CAP_SYS_ADMIN.");
  }
  if (!proc_.HasKernelIds())
    inventory.notes.insert("Processes outside tracerd's PID namespace are not named as holders.");
  inventory.open_files = {};
  std::erase_if(inventory.items,
                [](const auto& entry) { return entry.second.size < kSmallestItem; });
  return inventory;
}

CgroupPaths InventoryTaker::AddHolders(Inventory* inventory) const {
  std::optional<KernelTasks> tasks;
  if (kernel_) tasks.emplace(kernel_.get(), proc_);
  const uint64_t start = BootNanos();
  const uint64_t deadline = start + time_limit_ / 2;
  KernelObjects objects;
  SharedMemoryLister shared(proc_, deadline, inventory);
  TaskObjects of_tasks(proc_, &objects);
  QueueObjects queues(proc_, tasks ? &*tasks : nullptr, &objects);
  BpfMapObjects maps(proc_, tasks ? &*tasks : nullptr, &objects);
  const bool has_all_processes = WalkProcesses(proc_, deadline, [&](const WalkedProcess& process) {
    shared.Add(process);
    of_tasks.Add(process);
    queues.Add(process);
    maps.Add(process);
  });
  // It follows pointers, so it comes before they have had time to go stale.
  queues.Finish();
  const bool has_all_files = shared.Finish(start + time_limit_);
  of_tasks.Finish(*inventory);
  maps.Finish();
  CgroupPaths cgroups = WalkCgroups(proc_, &objects);
  objects.MoveInto(inventory);

  if (!has_all_processes || !has_all_files) {
    inventory->lacks_shared_memory = true;
    inventory->notes.insert(
        fmt::format("An inventory reached its bound of {}: some memory has no name or no holder.",
                    FormatDuration(time_limit_)));
  }
  return cgroups;
}

}  // namespace tracerd
