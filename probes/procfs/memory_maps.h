#ifndef TRACERD_PROBES_PROCFS_MEMORY_MAPS_H_
#define TRACERD_PROBES_PROCFS_MEMORY_MAPS_H_

#include <cstdint>
#include <string_view>
#include <vector>

namespace tracerd {

// A line of /proc/PID/maps. The views point into its text.
struct MemoryMap {
  uint64_t start = 0;
  uint64_t end = 0;
  // Such as "r-xp".
  std::string_view access;
  uint64_t offset = 0;
  uint64_t device = 0;
  uint64_t inode = 0;
  std::string_view path;
};

std::vector<MemoryMap> ParseMemoryMaps(std::string_view text);

}  // namespace tracerd

#endif  // TRACERD_PROBES_PROCFS_MEMORY_MAPS_H_
