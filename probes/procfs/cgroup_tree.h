// The hierarchy of cgroups that accounts for memory: that of version 1 if the memory controller is
// mounted there, and else that of version 2. A cgroup's path is as in /proc/PID/cgroup.
//
// A pod that is not privileged has a cgroup namespace, in which its neighbours are "/../NAME". If
// more of the hierarchy is mounted than the namespace has, paths begin at the top of that mount.

#ifndef TRACERD_PROBES_PROCFS_CGROUP_TREE_H_
#define TRACERD_PROBES_PROCFS_CGROUP_TREE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "probes/procfs/procfs.h"

namespace tracerd {

struct CgroupMembership {
  // The hierarchy's number, which the kernel's events have too.
  int64_t hierarchy = 0;
  // Empty if it is not known.
  std::string path;
};

// From the text of a task's `cgroup` file.
CgroupMembership ParseMembership(std::string_view text);
// Empty if it is not known.
std::string ReadCgroupOfTask(const Procfs& proc, int32_t tid);

// A value that any thread may copy and use. Reading it can wait for the kernel's cgroup lock.
class CgroupTree {
 public:
  static Result<CgroupTree> Find(const Procfs& proc);

  bool is_version_1() const { return is_version_1_; }
  // The highest cgroup that is mounted.
  const std::string& top() const { return top_; }

  // The root of this process's cgroup namespace. It is "/" unless the mount reaches above that.
  const std::string& namespace_root() const { return namespace_root_; }
  // Whether its paths are those of the kernel's events.
  bool HasKernelPaths() const;

  // From a cgroup's path or directory as a user may write it. It must exist.
  Result<std::string> Resolve(std::string_view wanted) const;
  // Empty if it cannot be read.
  std::string Read(const std::string& cgroup, std::string_view file) const;
  std::vector<std::string> ListChildren(const std::string& cgroup) const;
  // As in /proc/kpagecgroup. Zero if it has gone.
  uint64_t InodeOf(const std::string& cgroup) const;
  // Those in the cgroup and below it.
  std::vector<int32_t> ListThreads(const std::string& cgroup) const;

 private:
  std::string DirectoryOf(std::string_view cgroup) const;
  // The cgroup with this process in it, among those so far below `cgroup`. Empty if there is none.
  std::string FindOwnBelow(const std::string& cgroup, size_t depth) const;
  void FindNamespaceRoot(size_t depth);

  Procfs proc_;
  std::string mount_point_;
  std::string top_;
  std::string namespace_root_ = "/";
  bool is_version_1_ = false;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_PROCFS_CGROUP_TREE_H_
