#ifndef TRACERD_PROBES_MEMORY_TMPFS_WALK_H_
#define TRACERD_PROBES_MEMORY_TMPFS_WALK_H_

#include <sys/stat.h>

#include <cstdint>
#include <string>

#include "probes/memory/inventory.h"

namespace tracerd {

// What the kernel has at hand about a file. It does not ask a file server.
bool StatQuickly(int directory, const char* path, int flags, struct statx* info);
uint64_t DeviceOf(const struct statx& info);
uint64_t MemoryOf(const struct statx& info);
// Its key in an inventory.
std::string KeyOfFile(const struct statx& info);
InventoryItem ItemOfFile(uint32_t kind, std::string name, const struct statx& info);

struct TmpfsMount {
  uint64_t device = 0;
  // Where this process reaches it, and where those that use it see it.
  std::string path;
  std::string name;
  // Of its files that are deleted and listed already.
  uint64_t deleted_size = 0;
};

// Adds its large files. Small ones are summed up in the deepest directory in which they are large
// together. Returns false if `deadline` came first: what it has not seen is then the mount's.
bool AddTmpfsFiles(const TmpfsMount& mount, uint64_t deadline, Inventory* inventory);

}  // namespace tracerd

#endif  // TRACERD_PROBES_MEMORY_TMPFS_WALK_H_
