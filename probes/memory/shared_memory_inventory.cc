#include "probes/memory/shared_memory_inventory.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>

#include "base/clock.h"
#include "base/files.h"
#include "probes/memory/file_facts.h"
#include "probes/memory/tmpfs_inventory.h"
#include "probes/procfs/memory_maps.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

namespace kind = fields::MemoryInventory::Kind;

constexpr std::string_view kDeletedMark = " (deleted)";
constexpr std::string_view kMemfdPrefix = "/memfd:";
constexpr std::string_view kSegmentPrefix = "/SYSV";
// What the kernel calls the file behind a shared anonymous mapping.
constexpr std::string_view kAnonymousFile = "/dev/zero";

constexpr std::string_view kClosedProcessNote =
    "Inventories lack the mounts and open files of processes that tracerd may not inspect.";

// Memfds and shared anonymous memory are on a tmpfs of the kernel's own, which no list has.
uint64_t FindDeviceOfMemfds() {
  const UniqueFd memfd(memfd_create("probe", MFD_CLOEXEC));
  struct statx info {};
  return memfd.valid() && StatQuickly(memfd.get(), "", 0, &info) ? DeviceOf(info) : 0;
}

class SharedMemoryLister {
 public:
  SharedMemoryLister(const Procfs& proc, Inventory* inventory)
      : proc_(proc), inventory_(inventory), mounts_(proc) {}

  // Returns false if time ran out.
  bool List(uint64_t time_limit) {
    const uint64_t start = BootNanos();
    AddSegments();
    deadline_ = start + time_limit / 2;
    const bool has_all_processes = AddProcesses();
    // It comes last, since as a service this process sees less than the administrator does.
    mounts_.AddSeenBy(proc_.PathOf("/proc/self"));
    const bool has_all_files =
        AddEachTmpfs(proc_, mounts_, deleted_sizes_, start + time_limit, inventory_);
    NoteRefusedMappings();
    return has_all_processes && has_all_files;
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

  // Returns false if time ran out.
  bool AddProcesses() {
    std::vector<int32_t> pids = proc_.ListProcesses();
    std::ranges::sort(pids);
    for (const int32_t pid : pids) {
      AddProcess(pid);
      if (IsLate()) return false;
    }
    return true;
  }

  void AddProcess(int32_t pid) {
    const std::string status = proc_.ReadTaskFile(pid, "status");
    const bool has_memory = !ValueOf(status, "VmRSS").empty();
    if (!has_memory) return;
    if (const uint64_t size = LeadingNumber(ValueOf(status, "HugetlbPages")) << 10; size != 0)
      inventory_->items[fmt::format("huge {}", pid)] = {
          kind::kHugePages, "huge pages", size, 0, {pid}};
    const std::string directory = proc_.PathOfTaskFile(pid, ".");
    if (!mounts_.AddSeenBy(directory)) {
      // The kernel refuses in the same words if it has just ended.
      if (proc_.HasTask(pid)) inventory_->notes.emplace(kClosedProcessNote);
      return;
    }
    AddDescriptors(pid, directory);
    if (LeadingNumber(ValueOf(status, "RssShmem")) != 0) AddMappings(pid, directory);
  }

  void AddDescriptors(int32_t pid, const std::string& directory) {
    for (const std::string& fd : ListDirectory(directory + "/fd").value_or({})) {
      if (IsLate()) return;
      const std::string link = directory + "/fd/" + fd;
      const std::string name = ReadLink(link);
      if (!name.starts_with('/')) continue;
      // Its file system might wait for a server.
      const int64_t mount_id = ReadMountId(directory + "/fdinfo/" + fd);
      if (mounts_.IsOtherFileSystem(mount_id)) continue;
      if (struct statx info{}; StatQuickly(AT_FDCWD, link.c_str(), 0, &info))
        AddHeldFile(pid, mounts_.NameInWhole(mount_id, name), info);
    }
  }

  void AddMappings(int32_t pid, const std::string& directory) {
    const std::string maps = proc_.ReadMaps(pid);
    for (const MemoryMap& map : ParseMemoryMaps(maps)) {
      if (map.path.empty() || !map.access.ends_with('s') || IsLate()) continue;
      if (map.path.starts_with(kSegmentPrefix)) {
        AddSegmentsHolder(pid, directory, map);
      } else if (map.device == memfd_device_ || mounts_.by_device().contains(map.device)) {
        AddMappedFile(pid, directory, map);
      }
    }
  }

  void AddSegmentsHolder(int32_t pid, const std::string& directory, const MemoryMap& map) {
    // Each IPC namespace numbers its own, and only this one's are listed.
    if (ReadLink(directory + "/ns/ipc") != ReadLink(proc_.PathOf("/proc/self/ns/ipc"))) {
      if (map.end - map.start >= kSmallestItem)
        inventory_->notes.insert("Inventories lack the System V segments of other IPC namespaces.");
      return;
    }
    const auto segment = inventory_->items.find(fmt::format("segment {}", map.inode));
    if (segment != inventory_->items.end()) segment->second.AddHolder(pid);
  }

  void AddMappedFile(int32_t pid, const std::string& directory, const MemoryMap& map) {
    const std::string link = fmt::format("{}/map_files/{:x}-{:x}", directory, map.start, map.end);
    const std::string name = ReadLink(link);
    if (struct statx info{}; StatQuickly(AT_FDCWD, link.c_str(), 0, &info)) {
      AddHeldFile(pid, name, info);
    } else if (errno == EPERM && name.ends_with(kDeletedMark) &&
               map.end - map.start >= kSmallestItem) {
      refused_.emplace(map.device, map.inode);
    }
  }

  void NoteRefusedMappings() {
    if (refused_.empty()) return;
    // The recorder's own rings are such memory, and nobody is looking for those.
    const std::string own_maps = proc_.Read("/proc/self/maps");
    for (const MemoryMap& map : ParseMemoryMaps(own_maps)) refused_.erase({map.device, map.inode});
    if (std::ranges::includes(seen_, refused_)) return;
    inventory_->notes.insert(
        "Inventories lack shared memory that is mapped, but neither open nor in a directory: to "
        "see it takes CAP_SYS_ADMIN.");
  }

  void AddHeldFile(int32_t pid, std::string name, const struct statx& info) {
    if (!name.starts_with('/') || !S_ISREG(info.stx_mode)) return;
    const bool is_deleted = info.stx_nlink == 0 || name.ends_with(kDeletedMark);
    if (name.ends_with(kDeletedMark)) name.resize(name.size() - kDeletedMark.size());

    uint32_t item_kind = is_deleted ? kind::kDeletedTmpfsFile : kind::kTmpfsFile;
    if (!mounts_.by_device().contains(DeviceOf(info))) {
      const bool is_memfd = name.starts_with(kMemfdPrefix);
      if (DeviceOf(info) != memfd_device_ || (!is_memfd && name != kAnonymousFile)) return;
      item_kind = is_memfd ? kind::kMemfd : kind::kSharedMapping;
      name = is_memfd ? name.substr(kMemfdPrefix.size()) : "shared anonymous memory";
    }

    const bool is_new = seen_.emplace(DeviceOf(info), info.stx_ino).second;
    if (is_new && item_kind == kind::kDeletedTmpfsFile)
      deleted_sizes_[DeviceOf(info)] += MemoryOf(info);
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

  using DeviceAndInode = std::pair<uint64_t, uint64_t>;

  const Procfs& proc_;
  Inventory* const inventory_;
  const uint64_t memfd_device_ = FindDeviceOfMemfds();
  uint64_t deadline_ = 0;
  TmpfsMounts mounts_;
  // By device.
  std::map<uint64_t, uint64_t> deleted_sizes_;
  // The files that some process holds, and the large mapped ones that it was not allowed to look
  // at.
  std::set<DeviceAndInode> seen_;
  std::set<DeviceAndInode> refused_;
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
