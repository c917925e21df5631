// What the kernel has taken from kmalloc and the slab caches and not freed, by stack.

#ifndef TRACERD_PROBES_STACKS_KERNEL_HEAP_TRACKER_H_
#define TRACERD_PROBES_STACKS_KERNEL_HEAP_TRACKER_H_

#include <memory>

#include "probes/data_source.h"

namespace tracerd {

std::unique_ptr<DataSource> MakeKernelHeapTracker(SourceContext* context);

}  // namespace tracerd

#endif  // TRACERD_PROBES_STACKS_KERNEL_HEAP_TRACKER_H_
