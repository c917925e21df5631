// Names the file that a sampled page belongs to, without asking its file system.

#ifndef TRACERD_PROBES_CENSUS_KERNEL_FILES_H_
#define TRACERD_PROBES_CENSUS_KERNEL_FILES_H_

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "probes/kernel_view/kernel_view.h"
#include "probes/procfs/mounts.h"
#include "probes/procfs/procfs.h"

namespace tracerd {

struct KernelFile {
  // As in stat. For a block device's cache, `device` is that device.
  uint64_t device = 0;
  uint64_t inode = 0;
  // Its path as init sees it, if it has one. Empty if the file has gone meanwhile.
  std::string name;
  bool is_block_device = false;
  bool is_deleted = false;
};

class KernelFiles {
 public:
  KernelFiles(KernelView* kernel, const Procfs& proc);

  // These two take the addresses of files' `struct address_space`s.
  KernelFile Describe(uint64_t mapping);
  // How much of each is in memory.
  std::vector<uint64_t> Measure(const std::vector<uint64_t>& mappings);

 private:
  // Within its file system. That of the top directory is empty.
  std::string PathOf(uint64_t dentry, int depth);
  std::string NameOnMachine(uint64_t device, const std::string& path) const;
  std::string NameDevice(uint64_t device) const;

  KernelView* const kernel_;
  const KernelLayout& layout_;
  const Procfs& proc_;
  std::vector<Mount> mounts_;
  // By dentry.
  std::unordered_map<uint64_t, std::string> directories_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_CENSUS_KERNEL_FILES_H_
