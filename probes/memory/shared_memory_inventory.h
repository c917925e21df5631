#ifndef TRACERD_PROBES_MEMORY_SHARED_MEMORY_INVENTORY_H_
#define TRACERD_PROBES_MEMORY_SHARED_MEMORY_INVENTORY_H_

#include "probes/memory/inventory.h"

namespace tracerd {

// Adds the files on each tmpfs of each mount namespace, memfds, System V segments, shared mappings
// and huge pages, with the processes that hold them. Half of the time is for the processes.
void AddSharedMemory(const Procfs& proc, uint64_t time_limit, Inventory* inventory);

}  // namespace tracerd

#endif  // TRACERD_PROBES_MEMORY_SHARED_MEMORY_INVENTORY_H_
