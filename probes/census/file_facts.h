// What an inventory asks about a file.

#ifndef TRACERD_PROBES_CENSUS_FILE_FACTS_H_
#define TRACERD_PROBES_CENSUS_FILE_FACTS_H_

#include <sys/stat.h>

#include <cstdint>
#include <string>

#include "probes/census/inventory.h"

namespace tracerd {

// Empty if it cannot be read.
std::string ReadLink(const std::string& path);
// Of the descriptor with that file in a task's `fdinfo`. Its file system is not asked.
int64_t ReadMountId(const std::string& fdinfo_path);

// What the kernel has at hand about a file, or with an empty path about `directory` itself. FUSE
// and NFS do not ask their server for it, but 9p does.
bool StatQuickly(int directory, const char* path, int flags, struct statx* info);
uint64_t DeviceOf(const struct statx& info);
uint64_t MemoryOf(const struct statx& info);
// From the number that the kernel has within.
uint64_t DeviceFromKernel(uint64_t number);
// Their keys in an inventory.
std::string KeyOfFile(uint64_t device, uint64_t inode);
std::string KeyOfSegment(uint64_t id);
InventoryItem ItemOfFile(uint32_t kind, const std::string& name, const struct statx& info);

}  // namespace tracerd

#endif  // TRACERD_PROBES_CENSUS_FILE_FACTS_H_
