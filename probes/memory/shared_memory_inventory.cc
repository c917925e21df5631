#include "probes/memory/shared_memory_inventory.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <climits>

#include "base/clock.h"
#include "base/files.h"
#include "probes/memory/tmpfs_walk.h"
#include "probes/procfs/memory_maps.h"
#include "probes/procfs/mounts.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

namespace kind = fields::MemoryInventory::Kind;

constexpr std::string_view kDeletedMark = " (deleted)";
constexpr std::string_view kMemfdPrefix = "/memfd:";
constexpr std::string_view kSegmentPrefix = "/SYSV";
// What the kernel calls the file behind a shared anonymous mapping.
constexpr std::string_view kAnonymousFile = "/dev/zero";

std::string ReadLink(const std::string& path) {
  char target[PATH_MAX];
  const ssize_t size = readlink(path.c_str(), target, sizeof(target));
  return {target, static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

class SharedMemoryLister {
 public:
  SharedMemoryLister(const Procfs& proc, Inventory* inventory)
      : proc_(proc), inventory_(inventory) {}

  // Returns false if time ran out.
  bool List(uint64_t time_limit) {
    const uint64_t start = BootNanos();
    AddSegments();
    AddMounts(proc_.PathOf("/proc/self"));
    deadline_ = start + time_limit / 2;
    bool is_whole = true;
    for (const int32_t pid : proc_.ListProcesses()) {
      AddProcess(pid);
      is_whole = !IsLate();
      if (!is_whole) break;
    }
    // Each but the last has half of the time that is left, so a crowded one does not hide the
    // others.
    size_t left = mounts_.size();
    for (const auto& [device, mount] : mounts_) {
      const uint64_t now = BootNanos();
      const uint64_t time_left = std::max(start + time_limit, now) - now;
      is_whole &= AddTmpfsFiles(mount, now + time_left / std::min<size_t>(left--, 2), inventory_);
      // It was reached through a process, and is cut short if that has ended.
      const std::string root = mount.path.substr(0, mount.path.size() - mount.name.size());
      inventory_->lacks_shared_memory |= access(root.c_str(), F_OK) != 0 && errno == ENOENT;
    }
    return is_whole;
  }

 private:
  bool IsLate() const { return BootNanos() > deadline_; }

  void AddSegments() {
    enum Column { kKey = 0, kId = 1, kCreatedAt = 13, kRss = 14, kSwap = 15 };
    const std::string text = proc_.Read("/proc/sysvipc/shm");
    for (const std::string_view line : Split(text, "\n")) {
      const std::vector<std::string_view> columns = Split(line);
      if (columns.size() <= kSwap) continue;
      inventory_->items[fmt::format("segment {}", columns[kId])] = {
          kind::kSystemVSegment,
          fmt::format("{} (key {:#x})", columns[kId],
                      static_cast<uint32_t>(LeadingNumber(columns[kKey]))),
          static_cast<uint64_t>(LeadingNumber(columns[kRss]))};
    }
  }

  // `directory` is a task's, in /proc.
  void AddMounts(const std::string& directory) {
    if (!mount_namespaces_.insert(ReadLink(directory + "/ns/mnt")).second) return;
    for (const Mount& mount : ParseMounts(ReadFile(directory + "/mountinfo").value_or(""))) {
      if (mount.type != "tmpfs" && mount.type != "devtmpfs" && mount.type != "rootfs") continue;
      // A mount of the whole is better than one of a part.
      const bool is_better = mount.root == "/" && whole_mounts_.insert(mount.device).second;
      if (!is_better && mounts_.contains(mount.device)) continue;
      TmpfsMount& chosen = mounts_[mount.device];
      chosen.device = mount.device;
      chosen.path = directory + "/root" + mount.point;
      chosen.name = mount.point;
    }
  }

  void AddProcess(int32_t pid) {
    const std::string status = proc_.ReadTaskFile(pid, "status");
    const bool has_memory = !ValueOf(status, "VmRSS").empty();
    if (!has_memory) return;
    const std::string directory = proc_.PathOfTaskFile(pid, ".");
    AddMounts(directory);
    for (const std::string& fd : ListDirectory(directory + "/fd").value_or({})) {
      if (IsLate()) return;
      AddHeldFile(pid, directory + "/fd/" + fd);
    }
    if (LeadingNumber(ValueOf(status, "RssShmem")) != 0) AddMappings(pid, directory);
    if (const uint64_t size = LeadingNumber(ValueOf(status, "HugetlbPages")) << 10; size != 0)
      inventory_->items[fmt::format("huge {}", pid)] = {
          kind::kHugePages, "huge pages", size, 0, {pid}};
  }

  void AddMappings(int32_t pid, const std::string& directory) {
    const std::string maps = proc_.ReadMaps(pid);
    for (const MemoryMap& map : ParseMemoryMaps(maps)) {
      if (map.path.empty() || !map.access.ends_with('s') || IsLate()) continue;
      if (map.path.starts_with(kSegmentPrefix)) {
        const auto segment = inventory_->items.find(fmt::format("segment {}", map.inode));
        // Each IPC namespace numbers its own, and only this one's are listed.
        if (segment != inventory_->items.end() &&
            ReadLink(directory + "/ns/ipc") == ReadLink(proc_.PathOf("/proc/self/ns/ipc")))
          segment->second.AddHolder(pid);
        continue;
      }
      AddHeldFile(pid, fmt::format("{}/map_files/{:x}-{:x}", directory, map.start, map.end));
    }
  }

  // `link` is in the process's `fd` or `map_files`.
  void AddHeldFile(int32_t pid, const std::string& link) {
    std::string name = ReadLink(link);
    struct statx info {};
    if (!name.starts_with('/') || !StatQuickly(AT_FDCWD, link.c_str(), 0, &info) ||
        !S_ISREG(info.stx_mode))
      return;
    const bool is_deleted = info.stx_nlink == 0 || name.ends_with(kDeletedMark);
    if (is_deleted && name.ends_with(kDeletedMark)) name.resize(name.size() - kDeletedMark.size());

    const auto mount = mounts_.find(DeviceOf(info));
    uint32_t item_kind = is_deleted ? kind::kDeletedTmpfsFile : kind::kTmpfsFile;
    if (mount == mounts_.end()) {
      const bool is_memfd = name.starts_with(kMemfdPrefix);
      if (!is_deleted || (!is_memfd && name != kAnonymousFile) || IsOnHugePages(link)) return;
      item_kind = is_memfd ? kind::kMemfd : kind::kSharedMapping;
      name = is_memfd ? name.substr(kMemfdPrefix.size()) : "shared anonymous memory";
    }

    const bool is_new = seen_.insert(KeyOfFile(info)).second;
    if (is_new && item_kind == kind::kDeletedTmpfsFile)
      mount->second.deleted_size += MemoryOf(info);
    if (MemoryOf(info) >= kSmallestItem) {
      inventory_->items.try_emplace(KeyOfFile(info), ItemOfFile(item_kind, name, info))
          .first->second.AddHolder(pid);
    } else if (is_new && is_deleted) {
      // Small ones that no directory has are summed up for their first holder, under one's name.
      const InventoryItem empty = {item_kind, name + " and the like", 0, 0, {pid}};
      inventory_->items.try_emplace(fmt::format("small {} {}", item_kind, pid), empty)
          .first->second.size += MemoryOf(info);
    }
  }

  static bool IsOnHugePages(const std::string& path) {
    struct statfs info {};
    return statfs(path.c_str(), &info) == 0 &&
           static_cast<uint32_t>(info.f_type) == HUGETLBFS_MAGIC;
  }

  const Procfs& proc_;
  Inventory* const inventory_;
  uint64_t deadline_ = 0;
  std::set<std::string> mount_namespaces_;
  // By device.
  std::map<uint64_t, TmpfsMount> mounts_;
  std::set<uint64_t> whole_mounts_;
  // The keys of files that some process holds.
  std::set<std::string> seen_;
};

}  // namespace

void AddSharedMemory(const Procfs& proc, uint64_t time_limit, Inventory* inventory) {
  if (SharedMemoryLister(proc, inventory).List(time_limit)) return;
  inventory->lacks_shared_memory = true;
  inventory->notes.insert(fmt::format(
      "An inventory reached its bound of {}: some shared memory has no name or no holder.",
      FormatDuration(time_limit)));
}

}  // namespace tracerd
