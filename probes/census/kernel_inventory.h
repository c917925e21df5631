// The kernel's own memory, from the lists that it keeps.

#ifndef TRACERD_PROBES_CENSUS_KERNEL_INVENTORY_H_
#define TRACERD_PROBES_CENSUS_KERNEL_INVENTORY_H_

#include "probes/census/inventory.h"

namespace tracerd {

void AddSlabCaches(const Procfs& proc, Inventory* inventory);
// By caller. Page samples miss these, since vmalloc takes its pages in bulk, with no event.
void AddVmallocAreas(const Procfs& proc, Inventory* inventory);

struct SlabObject {
  // That of its cache in the inventory. The kernel merges like caches under one of their names.
  std::string cache;
  // With its part of a slab's unused end. Zero if it is not known.
  uint64_t size = 0;
};
SlabObject FindSlabObject(const Procfs& proc, const Inventory& inventory, const std::string& cache);

}  // namespace tracerd

#endif  // TRACERD_PROBES_CENSUS_KERNEL_INVENTORY_H_
