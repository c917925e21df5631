// Where each tmpfs is mounted, in every mount namespace, and how to get there without waiting.
//
// One tmpfs has many mounts, and any of them may be of no use: a service's namespace has only its
// own part of /tmp, and covers /run/user. So all are kept, in the order in which they were found.
//
// A lookup in FUSE, NFS or the like waits for a server. Once a FUSE server has taken the request,
// not even SIGKILL ends that wait, and the process cannot exit. So the way to a mount is worked out
// from `mountinfo` first. Through such a file system it is taken only if the kernel can promise to
// use its cache alone.

#ifndef TRACERD_PROBES_CENSUS_TMPFS_MOUNTS_H_
#define TRACERD_PROBES_CENSUS_TMPFS_MOUNTS_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/status.h"
#include "base/unique_fd.h"
#include "probes/procfs/mount_tree.h"
#include "probes/procfs/procfs.h"

namespace tracerd {

struct TmpfsMount {
  Mount listed;
  // Its point, as seen from outside any chroot.
  std::string name;
  // The directories in /proc of some tasks that see it.
  std::shared_ptr<const std::vector<std::string>> tasks;
  // The IDs of the mounts that a lookup of its point is in: at the root, and after each name.
  std::vector<int64_t> way;
  // The first of those in which a lookup may wait for a server, in words. Usually there is none.
  std::string served_mount;
  // The names of the mounts on it.
  std::set<std::string> inner_points;
};

class TmpfsMounts {
 public:
  explicit TmpfsMounts(const Procfs& proc);

  // Adds those of the task with that directory in /proc. Files are named as the earliest task sees
  // them, so begin with init. Returns false if it may not be looked into.
  bool AddSeenBy(const std::string& task);

  const std::map<uint64_t, std::vector<const TmpfsMount*>>& by_device() const { return by_device_; }
  // False for a mount that no task has listed, as well as for a tmpfs.
  bool IsOtherFileSystem(int64_t mount_id) const { return other_ids_.contains(mount_id); }
  // For a file that was opened as `path` in that mount, its name in a mount of the whole tmpfs.
  std::string NameInWhole(int64_t mount_id, const std::string& path) const;

  // With O_PATH. It fails with ENOENT if the mount has gone meanwhile, or its tasks.
  Result<UniqueFd> Open(const TmpfsMount& mount) const;

 private:
  void AddTree(const MountTree& tree, const std::string& root,
               const std::shared_ptr<const std::vector<std::string>>& tasks);
  bool MayWaitForServer(const Mount& mount, const MountTree& tree, const std::string& root) const;
  Result<UniqueFd> OpenNameByName(const TmpfsMount& mount, UniqueFd root) const;
  bool IsInMount(const UniqueFd& file, int64_t mount_id) const;

  const Procfs& proc_;
  uint64_t own_root_device_ = 0;
  // By their namespace and their root.
  std::map<std::string, std::shared_ptr<std::vector<std::string>>> tasks_;
  std::optional<MountTree> first_tree_;
  std::map<int64_t, TmpfsMount> by_id_;
  std::map<uint64_t, std::vector<const TmpfsMount*>> by_device_;
  std::set<int64_t> other_ids_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_CENSUS_TMPFS_MOUNTS_H_
