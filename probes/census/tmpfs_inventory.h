#ifndef TRACERD_PROBES_CENSUS_TMPFS_INVENTORY_H_
#define TRACERD_PROBES_CENSUS_TMPFS_INVENTORY_H_

#include <cstdint>
#include <map>

#include "probes/census/inventory.h"
#include "probes/census/tmpfs_mounts.h"

namespace tracerd {

// Adds the files of each tmpfs, through the best of its mounts that can be reached, and a note for
// each that it cannot list. `deleted_sizes` has, by device, the deleted files that are listed
// already. Returns false if `deadline` came first.
bool AddEachTmpfs(const Procfs& proc, const TmpfsMounts& mounts,
                  const std::map<uint64_t, uint64_t>& deleted_sizes, uint64_t deadline,
                  Inventory* inventory);

}  // namespace tracerd

#endif  // TRACERD_PROBES_CENSUS_TMPFS_INVENTORY_H_
