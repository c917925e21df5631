// What /proc tells of each process's part of the kernel: page tables, threads, zombies, the rings
// that it shares with the kernel, its open files, and its watches on files.

#ifndef TRACERD_PROBES_CENSUS_TASK_OBJECTS_H_
#define TRACERD_PROBES_CENSUS_TASK_OBJECTS_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "probes/census/kernel_objects.h"

namespace tracerd {

class TaskObjects {
 public:
  TaskObjects(const Procfs& proc, KernelObjects* objects) : proc_(proc), objects_(objects) {}

  void Add(const WalkedProcess& process);
  // The inventory must have its slab caches and its tmpfs mounts.
  void Finish(const Inventory& inventory);

 private:
  struct Counts {
    ObjectHolder holder;
    uint64_t threads = 0;
    uint64_t zombies = 0;
    uint64_t descriptors = 0;
    // Those of them that no earlier process has.
    uint64_t sockets = 0;
    uint64_t files = 0;
    // By the device of the watched file.
    std::map<uint64_t, uint64_t> watches;
  };

  void AddRings(const WalkedProcess& process);
  void CountWatches(const std::string& info, Counts* counts);
  void AddWatches(const Inventory& inventory);
  void AddOpenFiles(const Inventory& inventory);

  const Procfs& proc_;
  KernelObjects* const objects_;
  // By process.
  std::map<int32_t, Counts> counts_;
  // A fork shares these.
  std::unordered_set<size_t> seen_targets_;
  std::set<std::tuple<uint64_t, uint64_t, uint64_t>> seen_rings_;
  std::set<size_t> seen_watchers_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_CENSUS_TASK_OBJECTS_H_
