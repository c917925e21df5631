// BPF maps, by their names and the processes that have them open.

#ifndef TRACERD_PROBES_CENSUS_BPF_MAP_OBJECTS_H_
#define TRACERD_PROBES_CENSUS_BPF_MAP_OBJECTS_H_

#include <cstdint>
#include <set>
#include <string>

#include "probes/census/kernel_objects.h"
#include "probes/kernel_view/kernel_tasks.h"

namespace tracerd {

class BpfMapObjects {
 public:
  // `tasks` may be null.
  BpfMapObjects(const Procfs& proc, KernelTasks* tasks, KernelObjects* objects)
      : proc_(proc), tasks_(tasks), objects_(objects) {}

  void Add(const WalkedProcess& process);
  // Adds those that are only pinned, or in use by a program. To find them takes CAP_SYS_ADMIN.
  void Finish();

 private:
  // `info` is the text of a descriptor's `fdinfo`.
  void AddMap(const ObjectHolder& holder, const std::string& name, const std::string& info);
  std::string ReadName(int32_t pid, const OpenDescriptor& descriptor, uint32_t id) const;

  const Procfs& proc_;
  KernelTasks* const tasks_;
  KernelObjects* const objects_;
  std::set<uint32_t> seen_ids_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_CENSUS_BPF_MAP_OBJECTS_H_
