// Shared memory that has a name or a holder: files on tmpfs, memfds, segments and mappings.

#ifndef TRACERD_PROBES_CENSUS_SHARED_MEMORY_INVENTORY_H_
#define TRACERD_PROBES_CENSUS_SHARED_MEMORY_INVENTORY_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "probes/census/file_facts.h"
#include "probes/census/process_walk.h"
#include "probes/census/tmpfs_mounts.h"
#include "probes/procfs/memory_maps.h"

namespace tracerd {

// It looks at no more of a process's files once the boot clock has reached `deadline`.
class SharedMemoryLister {
 public:
  SharedMemoryLister(const Procfs& proc, uint64_t deadline, Inventory* inventory);

  void Add(const WalkedProcess& process);
  // Walks each tmpfs. Returns false if `walks_deadline` came first.
  bool Finish(uint64_t walks_deadline);

 private:
  using DeviceAndInode = std::pair<uint64_t, uint64_t>;

  bool IsLate() const;
  void AddSegments();
  void AddDescriptors(const WalkedProcess& process);
  void AddMappings(int32_t pid, const std::string& directory);
  void AddMappedFilesOfLocker(int32_t pid);
  void AddSegmentsHolder(int32_t pid, const std::string& directory, const MemoryMap& map);
  void AddMappedFile(int32_t pid, const std::string& directory, const MemoryMap& map);
  void AddHeldFile(int32_t pid, std::string name, const struct statx& info);
  // Zero if it is not in shared memory. It shortens the name to the item's.
  uint32_t FindKind(uint64_t device, bool has_no_links, std::string* name) const;
  void NoteRefusedMappings();

  const Procfs& proc_;
  const uint64_t deadline_;
  Inventory* const inventory_;
  const uint64_t memfd_device_;
  TmpfsMounts mounts_;
  // By device.
  std::map<uint64_t, uint64_t> deleted_sizes_;
  // The files that some process holds, and the large mapped ones that it was not allowed to look
  // at.
  std::set<DeviceAndInode> seen_;
  std::set<DeviceAndInode> refused_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_CENSUS_SHARED_MEMORY_INVENTORY_H_
