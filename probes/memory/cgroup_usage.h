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

// A cgroup is not read further while its usage is this close to what it was.
struct SettledUsage {
  uint64_t usage = 0;
  uint64_t tolerance = 0;
};
using SettledCgroups = std::unordered_map<std::string, SettledUsage>;

// `top` and those below it, and those above it for their limits.
CgroupReadings ReadCgroups(const CgroupTree& tree, const std::string& top,
                           const SettledCgroups& settled);

}  // namespace tracerd

#endif  // TRACERD_PROBES_MEMORY_CGROUP_USAGE_H_
