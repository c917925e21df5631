#include "probes/census/kernel_files.h"

#include <linux/magic.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>

#include "probes/census/file_facts.h"
#include "probes/procfs/mount_tree.h"

namespace tracerd {

KernelFiles::KernelFiles(KernelView* kernel, const Procfs& proc)
    : kernel_(kernel), layout_(kernel->layout), proc_(proc) {
  // As a service, this process sees less than the administrator does.
  mounts_ = ParseMounts(proc.Read("/proc/1/mountinfo") + proc.Read("/proc/self/mountinfo"));
  // A mount of the whole comes before those of parts.
  std::ranges::stable_sort(mounts_, {}, [](const Mount& mount) { return mount.root.size(); });
}

KernelFile KernelFiles::Describe(uint64_t mapping) {
  const auto& of_inode = layout_.inode;
  const auto [number, file_system, links, first_name, block_device] =
      kernel_->ReadAll(kernel_->Read(mapping, layout_.mapping.inode), of_inode.number,
                       of_inode.file_system, of_inode.links, of_inode.first_name, of_inode.device);
  const auto [device, magic] =
      kernel_->ReadAll(file_system, layout_.file_system.device, layout_.file_system.magic);
  if (device == 0) return {};
  if (magic == BDEVFS_MAGIC) {
    const uint64_t cached = DeviceFromKernel(block_device);
    return {.device = cached, .name = NameDevice(cached), .is_block_device = true};
  }

  KernelFile file{.device = DeviceFromKernel(device), .inode = number, .is_deleted = links == 0};
  // The kernel may forget a file's name and keep its pages. A file system's own files have none.
  const std::string path = first_name == 0 ? fmt::format("/(inode {})", number)
                                           : PathOf(first_name - layout_.dentry.alias.offset(), 0);
  file.name = NameOnMachine(file.device, path).substr(0, kMaxItemNameSize);
  return file;
}

std::vector<uint64_t> KernelFiles::Measure(const std::vector<uint64_t>& mappings) {
  std::vector<uint64_t> sizes;
  std::vector<uint64_t> addresses;
  for (size_t i = 0; i < mappings.size(); ++i) {
    addresses.push_back(mappings[i] + layout_.mapping.pages.offset());
    if (addresses.size() < kMostKernelReads && i + 1 < mappings.size()) continue;
    const std::string_view counts = kernel_->Gather(std::exchange(addresses, {}), sizeof(uint64_t));
    for (size_t at = 0; at < counts.size(); at += sizeof(uint64_t))
      sizes.push_back(MessageFrom<uint64_t>(counts.substr(at)) * getpagesize());
  }
  return sizes;
}

std::string KernelFiles::PathOf(uint64_t dentry, int depth) {
  constexpr int kMostDirectories = 64;
  if (const auto known = directories_.find(dentry); known != directories_.end())
    return known->second;
  const auto [parent, name_address, name_size] = kernel_->ReadAll(
      dentry, layout_.dentry.parent, layout_.dentry.name, layout_.dentry.name_size);
  std::string path = kernel_->ReadText(name_address, name_size);
  if (parent == 0 || depth == kMostDirectories) return "/...";
  // A memfd and its like are their own parents too, and have a name but no path.
  if (parent == dentry && path == "/") path.clear();
  if (parent != dentry) path = PathOf(parent, depth + 1) + "/" + path;
  if (depth != 0) directories_[dentry] = path;
  return path;
}

std::string KernelFiles::NameOnMachine(uint64_t device, const std::string& path) const {
  if (!path.starts_with('/')) return path;
  for (const Mount& mount : mounts_) {
    if (mount.device != device) continue;
    if (const auto below = PathBelow(mount.root, path)) return JoinBelow(mount.point, *below);
  }
  // It is mounted only in another namespace.
  return fmt::format("/(on {}){}", NameDevice(device), path);
}

std::string KernelFiles::NameDevice(uint64_t device) const {
  const std::string number = fmt::format("{}:{}", major(device), minor(device));
  const std::string link = ReadLink(proc_.PathOf("/sys/dev/block/" + number));
  return link.empty() ? "device " + number : link.substr(link.rfind('/') + 1);
}

}  // namespace tracerd
