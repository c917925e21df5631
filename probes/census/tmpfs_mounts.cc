#include "probes/census/tmpfs_mounts.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "probes/census/file_facts.h"

namespace tracerd {
namespace {

// Any one will do, but it may have ended by the time that its mounts are opened.
constexpr size_t kTasksKept = 8;

bool IsTmpfs(const Mount& mount) {
  return mount.type == "tmpfs" || mount.type == "devtmpfs" || mount.type == "rootfs";
}

// These look a mount point up by themselves, and with no I/O, since its mount keeps it cached.
bool IsLocal(const Mount& mount) {
  constexpr std::string_view kTypes[] = {
      "bcachefs", "btrfs",   "cgroup",  "cgroup2", "debugfs",  "erofs", "exfat",   "ext2", "ext3",
      "ext4",     "f2fs",    "iso9660", "jffs2",   "jfs",      "ntfs3", "overlay", "proc", "ramfs",
      "sysfs",    "tracefs", "ubifs",   "vfat",    "squashfs", "xfs",   "zfs"};
  return IsTmpfs(mount) || std::ranges::count(kTypes, mount.type) != 0;
}

Status Gone() { return Status("it has gone", ENOENT); }

// RESOLVE_CACHED is from Linux 5.12. systemd's RestrictSUIDSGID refuses all of openat2.
Result<UniqueFd> OpenFromCache(const TmpfsMount& mount, const UniqueFd& root) {
  const open_how how = {.flags = O_PATH | O_CLOEXEC,
                        .resolve = RESOLVE_CACHED | RESOLVE_NO_SYMLINKS};
  const std::string path = "." + mount.listed.point;
  UniqueFd top(static_cast<int>(syscall(SYS_openat2, root.get(), path.c_str(), &how, sizeof(how))));
  if (top.valid()) return top;
  return Error("it is below {}, which might never answer", mount.served_mount);
}

Result<UniqueFd> OpenRoot(const std::vector<std::string>& tasks) {
  for (const std::string& task : tasks) {
    if (Result<UniqueFd> root = OpenFile(task + "/root", O_PATH); root.ok()) return root;
  }
  return Gone();
}

}  // namespace

TmpfsMounts::TmpfsMounts(const Procfs& proc) : proc_(proc) {
  if (struct statx root{}; StatQuickly(AT_FDCWD, "/", 0, &root)) own_root_device_ = DeviceOf(root);
}

bool TmpfsMounts::AddSeenBy(const std::string& task) {
  const std::string root = ReadLink(task + "/root");
  if (root.empty()) return errno != EACCES && errno != EPERM;
  auto& tasks = tasks_[ReadLink(task + "/ns/mnt") + root];
  if (tasks == nullptr) {
    const Result<std::string> mountinfo = ReadFile(task + "/mountinfo");
    if (!mountinfo.ok()) return true;
    tasks = std::make_shared<std::vector<std::string>>();
    MountTree tree(*mountinfo);
    AddTree(tree, root, tasks);
    if (!first_tree_) first_tree_ = std::move(tree);
  }
  if (tasks->size() < kTasksKept) tasks->push_back(task);
  return true;
}

void TmpfsMounts::AddTree(const MountTree& tree, const std::string& root,
                          const std::shared_ptr<const std::vector<std::string>>& tasks) {
  const auto name_of = [&](std::string_view point) {
    return JoinBelow(root, PathBelow("/", point).value_or(""));
  };
  for (const Mount& listed : tree.mounts()) {
    if (!IsTmpfs(listed)) {
      if (!listed.type.empty()) other_ids_.insert(listed.id);
      continue;
    }
    // A chroot shows mounts that its namespace has shown already.
    const auto [entry, is_new] = by_id_.try_emplace(listed.id);
    if (!is_new) continue;
    TmpfsMount& mount = entry->second;
    mount = {.listed = listed, .name = name_of(listed.point), .tasks = tasks};
    for (const Mount* const passed : tree.WayTo(listed.point)) {
      mount.way.push_back(passed->id);
      if (mount.served_mount.empty() && MayWaitForServer(*passed, tree, root)) {
        mount.served_mount = fmt::format("{} ({})", name_of(passed->point),
                                         passed->type.empty() ? "a chroot" : passed->type);
      }
    }
    for (const std::string_view point : tree.PointsOn(listed))
      mount.inner_points.insert(name_of(point));
    by_device_[listed.device].push_back(&mount);
  }
}

bool TmpfsMounts::MayWaitForServer(const Mount& mount, const MountTree& tree,
                                   const std::string& root) const {
  // Even /proc is looked up in this process's own root, so nothing is gained by keeping out of it.
  const bool is_own_root = mount.type.empty() ? root == "/" : mount.device == own_root_device_;
  if (is_own_root) return false;
  if (mount.type != "overlay") return !IsLocal(mount);
  // It asks its layers. A container's have their paths in the machine's namespace.
  const auto is_served_in = [&](const MountTree& view, const std::string& layer) {
    const Mount& below = *view.WayTo(layer).back();
    return below.point != "/" && !IsLocal(below);
  };
  return std::ranges::any_of(ListLayers(mount), [&](const std::string& layer) {
    return is_served_in(tree, layer) || (first_tree_ && is_served_in(*first_tree_, layer));
  });
}

std::string TmpfsMounts::NameInWhole(int64_t mount_id, const std::string& path) const {
  const auto found = by_id_.find(mount_id);
  if (found == by_id_.end()) return path;
  const TmpfsMount& used = found->second;
  const std::optional<std::string_view> below = PathBelow(used.name, path);
  if (!below) return path;
  for (const TmpfsMount* const whole : by_device_.at(used.listed.device)) {
    if (whole->listed.root == "/")
      return JoinBelow(whole->name, JoinBelow(used.listed.root, *below));
  }
  return path;
}

Result<UniqueFd> TmpfsMounts::Open(const TmpfsMount& mount) const {
  if (mount.way.back() != mount.listed.id) return Error("it is hidden under a later mount");
  ASSIGN_OR_RETURN(UniqueFd root, OpenRoot(*mount.tasks));
  ASSIGN_OR_RETURN(UniqueFd top, mount.served_mount.empty() ? OpenNameByName(mount, std::move(root))
                                                            : OpenFromCache(mount, root));
  if (!IsInMount(top, mount.listed.id)) return Gone();
  return top;
}

// Anything may have been mounted on the way since it was worked out, so each step is checked.
Result<UniqueFd> TmpfsMounts::OpenNameByName(const TmpfsMount& mount, UniqueFd root) const {
  UniqueFd place = std::move(root);
  auto expected_id = mount.way.begin();
  for (const std::string_view name : Split(mount.listed.point, "/")) {
    if (!IsInMount(place, *expected_id++)) return Gone();
    // O_DIRECTORY would set off an automount.
    const int next =
        openat(place.get(), std::string(name).c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (next < 0) return ErrnoError("cannot reach it");
    place.Reset(next);
  }
  return place;
}

bool TmpfsMounts::IsInMount(const UniqueFd& file, int64_t mount_id) const {
  return ReadMountId(proc_.PathOf(fmt::format("/proc/self/fdinfo/{}", file.get()))) == mount_id;
}

}  // namespace tracerd
