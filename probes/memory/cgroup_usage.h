// Reads the memory files of cgroups, of either version.

#ifndef TRACERD_PROBES_MEMORY_CGROUP_USAGE_H_
#define TRACERD_PROBES_MEMORY_CGROUP_USAGE_H_

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "probes/procfs/cgroup_tree.h"

namespace tracerd {

inline constexpr size_t kMaxCgroups = 2000;

// By field of CgroupUsage.
using CgroupValues = std::map<uint32_t, uint64_t>;

struct CgroupReading {
  std::string path;
  // Empty if it has not changed.
  CgroupValues values;
};

struct CgroupReadings {
  // Parents come first.
  std::vector<CgroupReading> cgroups;
  // The deepest ones are left out.
  bool are_too_many = false;
};

// `top` and those below it, and those above it for their limits. One whose usage is still that in
// `settled` is not read further.
CgroupReadings ReadCgroups(const CgroupTree& tree, const std::string& top,
                           const std::unordered_map<std::string, uint64_t>& settled);

}  // namespace tracerd

#endif  // TRACERD_PROBES_MEMORY_CGROUP_USAGE_H_
