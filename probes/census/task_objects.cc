#include "probes/census/task_objects.h"

#include <algorithm>
#include <bit>

#include "probes/census/file_facts.h"
#include "probes/census/kernel_inventory.h"
#include "probes/procfs/memory_maps.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

namespace kind = fields::MemoryInventory::Kind;
namespace place = fields::MemoryInventory::Place;

constexpr std::string_view kIoUring = "anon_inode:[io_uring]";

// Null for anything else.
const char* NameRings(std::string_view path) {
  if (path == kIoUring) return "io_uring rings";
  return path == "anon_inode:[perf_event]" ? "perf rings" : nullptr;
}

std::vector<SlabObject> FindSlabObjects(const Procfs& proc, const Inventory& inventory,
                                        std::string_view caches) {
  std::vector<SlabObject> objects;
  for (const std::string_view cache : Split(caches))
    objects.push_back(FindSlabObject(proc, inventory, std::string(cache)));
  return objects;
}

std::vector<ObjectBytes> InSlabs(const std::vector<SlabObject>& objects, uint64_t count) {
  std::vector<ObjectBytes> bytes;
  bytes.reserve(objects.size());
  for (const SlabObject& object : objects)
    bytes.push_back({{{place::kInSlab, object.cache}}, object.size * count});
  return bytes;
}

// Watches that matter have so many inodes that theirs is the largest cache.
SlabObject FindLargestInodeCache(const Procfs& proc, const Inventory& inventory) {
  const InventoryItem* largest = nullptr;
  for (const auto& [key, item] : inventory.items) {
    const bool has_inodes = item.kind == kind::kReclaimableSlabCache &&
                            item.name.find("inode") != std::string::npos &&
                            !item.name.starts_with("proc_") && !item.name.starts_with("sock_");
    if (has_inodes && (largest == nullptr || item.size > largest->size)) largest = &item;
  }
  return largest != nullptr ? FindSlabObject(proc, inventory, largest->name) : SlabObject();
}

}  // namespace

void TaskObjects::Add(const WalkedProcess& process) {
  const ObjectHolder holder = ObjectHolder::Of(process);
  const int64_t threads = process.Number("Threads");
  // A main thread that has exited looks like one, while the other threads go on.
  if (ValueOf(process.status, "State").starts_with('Z') && threads <= 1) {
    const int32_t parent = proc_.Translate(process.Number("PPid"));
    counts_[parent].holder.pid = parent;
    ++counts_[parent].zombies;
    return;
  }
  Counts& counts = counts_[process.pid];
  counts.holder = holder;
  counts.threads = threads;
  counts.descriptors = process.descriptors.size();
  const uint64_t tables = process.Number("VmPTE") << 10;
  objects_->Add(holder, {.kind = kind::kPageTables,
                         .name = "page tables",
                         .bytes = {{{{place::kInPageTables}}, tables}}});

  bool has_rings = false;
  for (const OpenDescriptor& descriptor : process.descriptors) {
    const std::string& target = descriptor.target;
    const bool is_socket = target.starts_with("socket:");
    if ((is_socket || target.starts_with('/')) &&
        seen_targets_.insert(std::hash<std::string>()(target)).second)
      ++(is_socket ? counts.sockets : counts.files);
    has_rings |= NameRings(descriptor.target) != nullptr;
    if (descriptor.target == "anon_inode:inotify" || descriptor.target == "anon_inode:[fanotify]")
      CountWatches(process.ReadInfo(descriptor), &counts);
  }
  if (has_rings) AddRings(process);
}

void TaskObjects::AddRings(const WalkedProcess& process) {
  const std::string maps = proc_.ReadMaps(process.pid);
  for (const MemoryMap& map : ParseMemoryMaps(maps)) {
    const char* const name = NameRings(map.path);
    if (name == nullptr || !seen_rings_.emplace(map.inode, map.start, map.end).second) continue;
    // An io_uring has two blocks. The first may be mapped twice, and the second has a later offset.
    constexpr uint64_t kOffsetOfSecondMapping = 0x8000000;
    if (map.offset == kOffsetOfSecondMapping) continue;
    const uint64_t size = map.end - map.start;
    const bool is_rounded_up = map.path == kIoUring;
    objects_->Add(ObjectHolder::Of(process),
                  {kind::kRings,
                   name,
                   map.offset == 0 ? 1u : 0u,
                   {{{{place::kInOtherPages}}, is_rounded_up ? std::bit_ceil(size) : size}}});
  }
}

// "inotify wd:1 ino:2a sdev:800001 mask:...", with the device as the kernel numbers it.
void TaskObjects::CountWatches(const std::string& info, Counts* counts) {
  constexpr std::string_view kKey = " sdev:";
  if (!seen_watchers_.insert(std::hash<std::string>()(info)).second) return;
  for (size_t at = info.find(kKey); at != std::string::npos; at = info.find(kKey, at + 1)) {
    const std::string_view rest = std::string_view(info).substr(at + kKey.size());
    const uint64_t device = ParseNumber<uint64_t>(rest.substr(0, rest.find(' ')), 16).value_or(0);
    ++counts->watches[DeviceFromKernel(device)];
  }
}

void TaskObjects::Finish(const Inventory& inventory) {
  uint64_t all_threads = 1;
  for (const auto& [pid, counts] : counts_) all_threads += counts.threads;
  // A container's /proc lists only its own, but this has the machine's: "LOADS RUNNING/ALL LAST".
  const std::string load = proc_.Read("/proc/loadavg");
  uint64_t with_stacks = LeadingNumber(load.substr(load.find('/') + 1));
  for (const auto& [pid, counts] : counts_) with_stacks -= std::min(with_stacks, counts.zombies);
  const uint64_t stacks = SizeIn(proc_.Read("/proc/meminfo"), "KernelStack");
  const uint64_t stack_size = stacks / std::max(with_stacks, all_threads);

  const std::vector<SlabObject> of_thread = FindSlabObjects(proc_, inventory, "task_struct");
  const std::vector<SlabObject> of_zombie =
      FindSlabObjects(proc_, inventory, "task_struct signal_cache sighand_cache pid");
  for (const auto& [pid, counts] : counts_) {
    std::vector<ObjectBytes> bytes = InSlabs(of_thread, counts.threads);
    bytes.push_back({{{place::kInKernelStacks}}, stack_size * counts.threads});
    objects_->Add(counts.holder, {kind::kThreads, "threads", counts.threads, bytes});
    if (counts.zombies != 0)
      objects_->Add(counts.holder, {kind::kZombies, "zombies", counts.zombies,
                                    InSlabs(of_zombie, counts.zombies)});
  }
  AddWatches(inventory);
  AddOpenFiles(inventory);
}

// An open file keeps its name and its inode from being dropped, though their caches count as
// reclaimable.
void TaskObjects::AddOpenFiles(const Inventory& inventory) {
  const std::vector<SlabObject> of_descriptor = FindSlabObjects(proc_, inventory, "filp");
  const SlabObject name = FindSlabObject(proc_, inventory, "dentry");
  const SlabObject inode = FindLargestInodeCache(proc_, inventory);
  const SlabObject socket = FindSlabObject(proc_, inventory, "sock_inode_cache");
  // Other protocols' structures are smaller, and no more is taken than their caches have.
  const SlabObject protocol = FindSlabObject(proc_, inventory, "TCP");
  for (const auto& [pid, counts] : counts_) {
    std::vector<ObjectBytes> bytes = InSlabs(of_descriptor, counts.descriptors);
    bytes.push_back(
        {{{place::kInReclaimableSlab, name.cache}}, name.size * (counts.sockets + counts.files)});
    bytes.push_back({{{place::kInReclaimableSlab, inode.cache}}, inode.size * counts.files});
    bytes.push_back({{{place::kInReclaimableSlab, socket.cache}}, socket.size * counts.sockets});
    bytes.push_back({{{place::kInSlab, "TCP* UDP* UNIX*"}}, protocol.size * counts.sockets});
    const bool has_mostly_sockets = counts.sockets > counts.descriptors / 2;
    objects_->Add(counts.holder,
                  {kind::kOpenFiles, has_mostly_sockets ? "open sockets" : "open files",
                   counts.descriptors, bytes, /*is_rough=*/true});
  }
}

// A watch is small, but keeps the kernel from dropping its file's inode.
void TaskObjects::AddWatches(const Inventory& inventory) {
  const std::vector<SlabObject> marks = FindSlabObjects(proc_, inventory, "inotify_inode_mark");
  const SlabObject inode = FindLargestInodeCache(proc_, inventory);
  for (const auto& [pid, counts] : counts_) {
    for (const auto& [device, count] : counts.watches) {
      std::vector<ObjectBytes> bytes = InSlabs(marks, count);
      // Those of a tmpfs stay anyway.
      if (!inventory.walked_devices.contains(device))
        bytes.push_back({{{place::kInReclaimableSlab, inode.cache}}, inode.size * count});
      objects_->Add(counts.holder,
                    {kind::kWatches, "watches on files", count, bytes, /*is_rough=*/true});
    }
  }
}

}  // namespace tracerd
