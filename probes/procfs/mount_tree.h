// The mounts that one process sees. It tells where a path leads without looking anything up, so
// that a caller can keep out of a file system that might never answer.

#ifndef TRACERD_PROBES_PROCFS_MOUNT_TREE_H_
#define TRACERD_PROBES_PROCFS_MOUNT_TREE_H_

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "probes/procfs/mounts.h"

namespace tracerd {

class MountTree {
 public:
  explicit MountTree(std::string_view mountinfo);

  const std::vector<Mount>& mounts() const { return mounts_; }

  // The mounts that a lookup of `path` is in: at the root, and after each name. The root of a
  // chroot may be in a mount that is not listed, which then has no type and no device.
  std::vector<const Mount*> WayTo(std::string_view path) const;
  // Where others are mounted on it.
  std::vector<std::string_view> PointsOn(const Mount& mount) const;

 private:
  std::vector<Mount> mounts_;
  size_t root_index_ = 0;
  // By the parent's ID and the point.
  std::map<std::pair<int64_t, std::string>, size_t> indices_;
};

// What follows `directory` in `path`: nothing, or a slash and more. Empty if it is not in there.
std::optional<std::string_view> PathBelow(std::string_view directory, std::string_view path);
// The reverse.
std::string JoinBelow(std::string_view directory, std::string_view below);

}  // namespace tracerd

#endif  // TRACERD_PROBES_PROCFS_MOUNT_TREE_H_
