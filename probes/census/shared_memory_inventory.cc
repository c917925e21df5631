#include "probes/census/shared_memory_inventory.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>

#include "base/clock.h"
#include "base/files.h"
#include "probes/census/tmpfs_inventory.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

namespace kind = fields::MemoryInventory::Kind;

constexpr std::string_view kDeletedMark = " (deleted)";
constexpr std::string_view kMemfdPrefix = "/memfd:";
constexpr std::string_view kSegmentPrefix = "/SYSV";
// What the kernel calls the file behind a shared anonymous mapping.
constexpr std::string_view kAnonymousFile = "/dev/zero";

constexpr uint64_t kLeastLocked = 8 * kSmallestItem;

constexpr std::string_view kClosedProcessNote =
    "Inventories lack the mounts and open files of processes that tracerd may not inspect.";

// Memfds and shared anonymous memory are on a tmpfs of the kernel's own, which no list has.
uint64_t FindDeviceOfMemfds() {
  const UniqueFd memfd(memfd_create("probe", MFD_CLOEXEC));
  struct statx info {};
  return memfd.valid() && StatQuickly(memfd.get(), "", 0, &info) ? DeviceOf(info) : 0;
}

}  // namespace

SharedMemoryLister::SharedMemoryLister(const Procfs& proc, uint64_t deadline, Inventory* inventory)
    : proc_(proc),
      deadline_(deadline),
      inventory_(inventory),
      memfd_device_(FindDeviceOfMemfds()),
      mounts_(proc) {
  AddSegments();
}

bool SharedMemoryLister::Finish(uint64_t walks_deadline) {
  // It comes last, since as a service this process sees less than the administrator does.
  mounts_.AddSeenBy(proc_.PathOf("/proc/self"));
  const bool is_in_time = AddEachTmpfs(proc_, mounts_, deleted_sizes_, walks_deadline, inventory_);
  for (const auto& [device, mounts] : mounts_.by_device()) {
    if (!inventory_->unreached_devices.contains(device)) inventory_->walked_devices.insert(device);
  }
  NoteRefusedMappings();
  return is_in_time;
}

bool SharedMemoryLister::IsLate() const { return BootNanos() > deadline_; }

void SharedMemoryLister::AddSegments() {
  enum Column { kKey = 0, kId = 1, kCreatedAt = 13, kRss = 14, kSwap = 15 };
  const std::string text = proc_.Read("/proc/sysvipc/shm");
  for (const std::string_view line : Split(text, "\n")) {
    const std::vector<std::string_view> columns = Split(line);
    if (columns.size() <= kSwap) continue;
    inventory_->items[KeyOfSegment(LeadingNumber(columns[kId]))] = {
        kind::kSystemVSegment,
        fmt::format("{} (key {:#x})", columns[kId],
                    static_cast<uint32_t>(LeadingNumber(columns[kKey]))),
        static_cast<uint64_t>(LeadingNumber(columns[kRss]))};
  }
}

void SharedMemoryLister::Add(const WalkedProcess& process) {
  if (!process.has_memory()) return;
  const int32_t pid = process.pid;
  if (const uint64_t size = process.Number("HugetlbPages") << 10; size != 0)
    inventory_->items[fmt::format("huge {}", pid)] = {
        kind::kHugePages, "huge pages", size, 0, {pid}};
  if (!mounts_.AddSeenBy(process.directory)) {
    // The kernel refuses in the same words if it has just ended.
    if (proc_.HasTask(pid)) inventory_->notes.emplace(kClosedProcessNote);
    return;
  }
  AddDescriptors(process);
  if (process.Number("RssShmem") != 0) AddMappings(pid, process.directory);
  if (static_cast<uint64_t>(process.Number("VmLck")) << 10 >= kLeastLocked)
    AddMappedFilesOfLocker(pid);
}

// A file that is locked in memory need not be open.
void SharedMemoryLister::AddMappedFilesOfLocker(int32_t pid) {
  const std::string maps = proc_.ReadMaps(pid);
  for (const MemoryMap& map : ParseMemoryMaps(maps)) {
    if (map.inode != 0 && map.end - map.start >= kLeastLocked)
      inventory_->open_files.Add(map.inode, map.path, pid);
  }
}

void SharedMemoryLister::AddDescriptors(const WalkedProcess& process) {
  for (const OpenDescriptor& descriptor : process.descriptors) {
    std::string_view name = descriptor.target;
    if (!name.starts_with('/') || IsLate()) continue;
    const std::string facts = process.ReadInfo(descriptor);
    const int64_t mount_id = LeadingNumber(ValueOf(facts, "mnt_id"));
    // Its file system might wait for a server.
    if (mounts_.IsOtherFileSystem(mount_id)) {
      if (name.ends_with(kDeletedMark)) name.remove_suffix(kDeletedMark.size());
      inventory_->open_files.Add(LeadingNumber(ValueOf(facts, "ino")), name, process.pid);
      continue;
    }
    const std::string link = process.directory + "/fd/" + descriptor.number;
    if (struct statx info{}; StatQuickly(AT_FDCWD, link.c_str(), 0, &info))
      AddHeldFile(process.pid, mounts_.NameInWhole(mount_id, descriptor.target), info);
  }
}

void SharedMemoryLister::AddMappings(int32_t pid, const std::string& directory) {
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

void SharedMemoryLister::AddSegmentsHolder(int32_t pid, const std::string& directory,
                                           const MemoryMap& map) {
  // Each IPC namespace numbers its own, and only this one's are listed.
  if (ReadLink(directory + "/ns/ipc") != ReadLink(proc_.PathOf("/proc/self/ns/ipc"))) {
    if (map.end - map.start >= kSmallestItem)
      inventory_->notes.insert("Inventories lack the System V segments of other IPC namespaces.");
    return;
  }
  const auto segment = inventory_->items.find(KeyOfSegment(map.inode));
  if (segment != inventory_->items.end()) segment->second.AddHolder(pid);
}

void SharedMemoryLister::AddMappedFile(int32_t pid, const std::string& directory,
                                       const MemoryMap& map) {
  const std::string link = fmt::format("{}/map_files/{:x}-{:x}", directory, map.start, map.end);
  std::string name = ReadLink(link);
  if (struct statx info{}; StatQuickly(AT_FDCWD, link.c_str(), 0, &info)) {
    AddHeldFile(pid, name, info);
  } else if (errno == EPERM && name.ends_with(kDeletedMark) &&
             map.end - map.start >= kSmallestItem) {
    refused_.emplace(map.device, map.inode);
    // The census of pages may find its size.
    const uint32_t item_kind = FindKind(map.device, /*has_no_links=*/true, &name);
    if (item_kind == 0) return;
    inventory_->items.try_emplace(KeyOfFile(map.device, map.inode), InventoryItem{item_kind, name})
        .first->second.AddHolder(pid);
  }
}

void SharedMemoryLister::NoteRefusedMappings() {
  if (refused_.empty()) return;
  // The recorder's own rings are such memory, and nobody is looking for those.
  const std::string own_maps = proc_.Read("/proc/self/maps");
  for (const MemoryMap& map : ParseMemoryMaps(own_maps)) refused_.erase({map.device, map.inode});
  if (std::ranges::includes(seen_, refused_)) return;
  inventory_->lacks_mapped_files = true;
}

uint32_t SharedMemoryLister::FindKind(uint64_t device, bool has_no_links, std::string* name) const {
  const bool is_deleted = has_no_links || name->ends_with(kDeletedMark);
  if (name->ends_with(kDeletedMark)) name->resize(name->size() - kDeletedMark.size());
  if (mounts_.by_device().contains(device))
    return is_deleted ? kind::kDeletedTmpfsFile : kind::kTmpfsFile;
  const bool is_memfd = name->starts_with(kMemfdPrefix);
  if (device != memfd_device_ || (!is_memfd && *name != kAnonymousFile)) return 0;
  *name = is_memfd ? name->substr(kMemfdPrefix.size()) : kSharedMappingName;
  return is_memfd ? kind::kMemfd : kind::kSharedMapping;
}

void SharedMemoryLister::AddHeldFile(int32_t pid, std::string name, const struct statx& info) {
  if (!name.starts_with('/') || !S_ISREG(info.stx_mode)) return;
  const uint32_t item_kind = FindKind(DeviceOf(info), info.stx_nlink == 0, &name);
  if (item_kind == 0) return;

  const bool is_new = seen_.emplace(DeviceOf(info), info.stx_ino).second;
  if (is_new && item_kind == kind::kDeletedTmpfsFile)
    deleted_sizes_[DeviceOf(info)] += MemoryOf(info);
  if (MemoryOf(info) >= kSmallestItem) {
    InventoryItem& item = inventory_->items[KeyOfFile(DeviceOf(info), info.stx_ino)];
    std::vector<int32_t> holders = std::move(item.holders);
    if (item.size == 0) item = ItemOfFile(item_kind, name, info);
    item.holders = std::move(holders);
    item.AddHolder(pid);
  } else if (is_new && item_kind != kind::kTmpfsFile) {
    // Small ones that no directory has are summed up for their first holder, under one's name.
    const InventoryItem empty = {item_kind, name + " and the like", 0, 0, {pid}};
    inventory_->items.try_emplace(fmt::format("small {} {}", item_kind, pid), empty)
        .first->second.size += MemoryOf(info);
  }
}

}  // namespace tracerd
