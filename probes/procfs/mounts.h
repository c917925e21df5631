#ifndef TRACERD_PROBES_PROCFS_MOUNTS_H_
#define TRACERD_PROBES_PROCFS_MOUNTS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tracerd {

struct Mount {
  // As in stat's st_dev.
  uint64_t device = 0;
  // The directory of the file system that is mounted, and where.
  std::string root;
  std::string point;
  std::string type;
  // Those of the file system, between commas.
  std::string options;
};

// From the text of a `mountinfo` file.
std::vector<Mount> ParseMounts(std::string_view text);

}  // namespace tracerd

#endif  // TRACERD_PROBES_PROCFS_MOUNTS_H_
