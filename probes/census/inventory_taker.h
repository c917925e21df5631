// Takes one inventory after another: the lists of the kernel, each process, each tmpfs, and the
// census of pages.

#ifndef TRACERD_PROBES_CENSUS_INVENTORY_TAKER_H_
#define TRACERD_PROBES_CENSUS_INVENTORY_TAKER_H_

#include <cstdint>
#include <memory>
#include <optional>

#include "probes/census/container_files.h"
#include "probes/census/inventory.h"
#include "probes/census/page_census.h"

namespace tracerd {

// All of it can block, so it belongs on a Worker.
class InventoryTaker {
 public:
  // It stops looking at processes and files after about `time_limit` nanoseconds.
  InventoryTaker(Procfs proc, bool uses_bpf, uint64_t time_limit)
      : proc_(std::move(proc)), uses_bpf_(uses_bpf), time_limit_(time_limit) {}

  // It comes before the first is taken.
  void Open();
  Inventory Take(const SampleSize& size);

 private:
  // Returns the paths of the cgroups.
  CgroupPaths AddHolders(Inventory* inventory) const;

  const Procfs proc_;
  const bool uses_bpf_;
  const uint64_t time_limit_;
  // Null without BPF.
  std::shared_ptr<KernelView> kernel_;
  std::optional<PageCensus> census_;
  ContainerFiles container_files_{proc_};
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_CENSUS_INVENTORY_TAKER_H_
