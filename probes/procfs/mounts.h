#ifndef TRACERD_PROBES_PROCFS_MOUNTS_H_
#define TRACERD_PROBES_PROCFS_MOUNTS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tracerd {

struct Mount {
  int64_t id = 0;
  int64_t parent_id = 0;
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

// The directories that an overlay is made of, as far as its options give their whole paths.
std::vector<std::string> ListLayers(const Mount& overlay);

}  // namespace tracerd

#endif  // TRACERD_PROBES_PROCFS_MOUNTS_H_
