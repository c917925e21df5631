#include "probes/memory/tmpfs_walk.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include <memory>

#include "base/clock.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

namespace kind = fields::MemoryInventory::Kind;

constexpr int kMaxDepth = 32;
constexpr size_t kMaxNameSize = 512;

using Directory = std::unique_ptr<DIR, int (*)(DIR*)>;

Directory OpenDirectory(int parent, const char* name) {
  constexpr int kFlags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
  // A new access time would keep an old directory from being cleaned up. Not everyone may ask that.
  int fd = openat(parent, name, kFlags | O_NOATIME);
  if (fd < 0) fd = openat(parent, name, kFlags);
  return {fd < 0 ? nullptr : fdopendir(fd), closedir};
}

class Walk {
 public:
  Walk(const TmpfsMount& mount, uint64_t deadline, Inventory* inventory)
      : mount_(mount), deadline_(deadline), inventory_(inventory) {}

  bool Run() {
    struct statx top {};
    // Another mount may cover it.
    if (!StatQuickly(AT_FDCWD, mount_.path.c_str(), 0, &top) || DeviceOf(top) != mount_.device)
      return true;
    const Directory directory = OpenDirectory(AT_FDCWD, mount_.path.c_str());
    if (!directory) return true;
    uint64_t rest = SumUnlisted(directory.get(), mount_.name == "/" ? "" : mount_.name, 0);
    if (struct statfs usage{};
        is_late_ && fstatfs(dirfd(directory.get()), &usage) == 0 && usage.f_type == TMPFS_MAGIC) {
      const uint64_t used = (usage.f_blocks - usage.f_bfree) * uint64_t{1} * usage.f_bsize;
      rest = std::max(rest, used - std::min(used, listed_ + mount_.deleted_size));
    }
    ListFilesBelow(top, mount_.name, rest);
    return !is_late_;
  }

 private:
  // Returns the size of what is below the directory and has no item.
  uint64_t SumUnlisted(DIR* directory, const std::string& name, int depth) {
    uint64_t unlisted = 0;
    while (const dirent* const entry = is_late_ ? nullptr : readdir(directory)) {
      is_late_ = BootNanos() > deadline_;
      const std::string_view entry_name = entry->d_name;
      struct statx info {};
      if (entry_name == "." || entry_name == ".." ||
          !StatQuickly(dirfd(directory), entry->d_name, AT_SYMLINK_NOFOLLOW, &info) ||
          DeviceOf(info) != mount_.device)
        continue;
      const auto path = [&] { return (name + "/" + entry->d_name).substr(0, kMaxNameSize); };
      if (S_ISDIR(info.stx_mode) && depth < kMaxDepth) {
        const Directory child = OpenDirectory(dirfd(directory), entry->d_name);
        const uint64_t size = child ? SumUnlisted(child.get(), path(), depth + 1) : 0;
        if (!ListFilesBelow(info, path(), size)) unlisted += size;
      } else if (S_ISREG(info.stx_mode) && MemoryOf(info) >= kSmallestItem) {
        ListFile(info, path());
      } else if (S_ISREG(info.stx_mode)) {
        unlisted += MemoryOf(info) / std::max<uint32_t>(info.stx_nlink, 1);
      }
    }
    return unlisted;
  }

  void ListFile(const struct statx& info, const std::string& path) {
    // It is there already if it is open.
    inventory_->items.try_emplace(KeyOfFile(info), ItemOfFile(kind::kTmpfsFile, path, info));
    listed_ += MemoryOf(info) / std::max<uint32_t>(info.stx_nlink, 1);
  }

  // Returns false if they are too small for an item.
  bool ListFilesBelow(const struct statx& directory, const std::string& path, uint64_t size) {
    if (size < kSmallestItem) return false;
    inventory_->items[KeyOfFile(directory)] = {kind::kTmpfsFiles, path, size};
    listed_ += size;
    return true;
  }

  const TmpfsMount& mount_;
  const uint64_t deadline_;
  Inventory* const inventory_;
  uint64_t listed_ = 0;
  bool is_late_ = false;
};

}  // namespace

bool StatQuickly(int directory, const char* path, int flags, struct statx* info) {
  return statx(directory, path, flags | AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT,
               STATX_BASIC_STATS | STATX_BTIME, info) == 0;
}

uint64_t DeviceOf(const struct statx& info) {
  return makedev(info.stx_dev_major, info.stx_dev_minor);
}

uint64_t MemoryOf(const struct statx& info) { return info.stx_blocks * 512; }

std::string KeyOfFile(const struct statx& info) {
  return fmt::format("file {} {}", DeviceOf(info), info.stx_ino);
}

InventoryItem ItemOfFile(uint32_t kind, std::string name, const struct statx& info) {
  const bool tells_birth = (info.stx_mask & STATX_BTIME) != 0;
  name.resize(std::min(name.size(), kMaxNameSize));
  return {kind, std::move(name),      MemoryOf(info), tells_birth ? info.stx_btime.tv_sec : 0,
          {},   info.stx_mtime.tv_sec};
}

bool AddTmpfsFiles(const TmpfsMount& mount, uint64_t deadline, Inventory* inventory) {
  return Walk(mount, deadline, inventory).Run();
}

}  // namespace tracerd
