// The kernel's own memory, from the lists that it keeps.

#ifndef TRACERD_PROBES_MEMORY_KERNEL_INVENTORY_H_
#define TRACERD_PROBES_MEMORY_KERNEL_INVENTORY_H_

#include "probes/memory/inventory.h"

namespace tracerd {

void AddSlabCaches(const Procfs& proc, Inventory* inventory);
// By caller. Page samples miss these, since vmalloc takes its pages in bulk, with no event.
void AddVmallocAreas(const Procfs& proc, Inventory* inventory);

}  // namespace tracerd

#endif  // TRACERD_PROBES_MEMORY_KERNEL_INVENTORY_H_
