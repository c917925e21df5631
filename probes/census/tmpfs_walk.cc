#include "probes/census/tmpfs_walk.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>

#include <memory>

#include "base/clock.h"
#include "probes/census/file_facts.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

namespace kind = fields::MemoryInventory::Kind;

constexpr int kMaxDepth = 32;

using Directory = std::unique_ptr<DIR, int (*)(DIR*)>;

Directory OpenToRead(int place) {
  constexpr int kFlags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
  // A new access time would keep an old directory from being cleaned up. Not everyone may ask that.
  int fd = openat(place, ".", kFlags | O_NOATIME);
  if (fd < 0) fd = openat(place, ".", kFlags);
  return {fd < 0 ? nullptr : fdopendir(fd), closedir};
}

class Walk {
 public:
  Walk(const TmpfsMount& mount, uint64_t deadline, Inventory* inventory)
      : mount_(mount), deadline_(deadline), inventory_(inventory) {}

  WalkOutcome Run(int top, uint64_t deleted_size) {
    struct statx info {};
    if (!StatQuickly(top, "", 0, &info)) return {.omission = ErrnoError("cannot look at it")};
    if (!S_ISDIR(info.stx_mode)) {
      AddFile(info, mount_.name);
      return {};
    }
    uint64_t rest = SumUnlisted(top, mount_.name, 0);
    if (struct statfs usage{}; outcome_.is_late && mount_.listed.root == "/" &&
                               fstatfs(top, &usage) == 0 && usage.f_type == TMPFS_MAGIC) {
      const uint64_t used = (usage.f_blocks - usage.f_bfree) * uint64_t{1} * usage.f_bsize;
      rest = std::max(rest, used - std::min(used, listed_ + deleted_size));
    }
    AddFilesBelow(info, mount_.name, rest);
    return outcome_;
  }

 private:
  // Like the functions below, it returns the size of what has got no item.
  uint64_t SumUnlisted(int place, const std::string& path, int depth) {
    const Directory directory = OpenToRead(place);
    if (!directory) {
      if (errno != ENOENT) outcome_.omission = ErrnoError("cannot read a directory");
      return 0;
    }
    const std::string prefix = JoinBelow(path, "/");
    uint64_t unlisted = 0;
    while (const dirent* const entry = outcome_.is_late ? nullptr : readdir(directory.get())) {
      outcome_.is_late = BootNanos() > deadline_;
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..")
        unlisted += AddEntry(place, entry->d_name, prefix + entry->d_name, depth);
    }
    return unlisted;
  }

  uint64_t AddEntry(int parent, const char* name, const std::string& path, int depth) {
    // Even a look at a mount point can wait, as for an automount that is under way.
    if (mount_.inner_points.contains(path)) return 0;
    struct statx info {};
    if (!StatInMount(parent, name, &info)) return 0;
    if (!S_ISDIR(info.stx_mode)) return AddFile(info, path);
    if (depth == kMaxDepth) {
      outcome_.omission = Error("it has directories more than {} deep", kMaxDepth);
      return 0;
    }
    // Something may be mounted there this very moment. O_PATH asks nothing of it.
    const UniqueFd place(openat(parent, name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
    if (!place.valid() || !StatInMount(place.get(), "", &info) || !S_ISDIR(info.stx_mode)) return 0;
    return AddFilesBelow(info, path, SumUnlisted(place.get(), path, depth + 1));
  }

  bool StatInMount(int directory, const char* name, struct statx* info) const {
    return StatQuickly(directory, name, AT_SYMLINK_NOFOLLOW, info) &&
           DeviceOf(*info) == mount_.listed.device;
  }

  uint64_t AddFile(const struct statx& info, const std::string& path) {
    if (!S_ISREG(info.stx_mode)) return 0;
    const uint64_t share = MemoryOf(info) / std::max<uint32_t>(info.stx_nlink, 1);
    if (MemoryOf(info) < kSmallestItem) return share;
    const InventoryItem found = ItemOfFile(kind::kTmpfsFile, path, info);
    InventoryItem& item =
        inventory_->items.try_emplace(KeyOfFile(DeviceOf(info), info.stx_ino), found).first->second;
    // If it is held, it is there already, perhaps under a name that only its holder sees.
    if (info.stx_nlink == 1) item.name = found.name;
    listed_ += share;
    return 0;
  }

  uint64_t AddFilesBelow(const struct statx& directory, const std::string& path, uint64_t size) {
    if (size < kSmallestItem) return size;
    inventory_->items[KeyOfFile(DeviceOf(directory), directory.stx_ino)] = {
        .kind = kind::kTmpfsFiles,
        .name = path.substr(0, kMaxItemNameSize),
        .size = size,
        .device = DeviceOf(directory)};
    listed_ += size;
    return 0;
  }

  const TmpfsMount& mount_;
  const uint64_t deadline_;
  Inventory* const inventory_;
  uint64_t listed_ = 0;
  WalkOutcome outcome_;
};

}  // namespace

WalkOutcome AddTmpfsFiles(const TmpfsMount& mount, int top, uint64_t deleted_size,
                          uint64_t deadline, Inventory* inventory) {
  return Walk(mount, deadline, inventory).Run(top, deleted_size);
}

}  // namespace tracerd
