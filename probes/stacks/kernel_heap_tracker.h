// What the kernel has taken from kmalloc and the slab caches and not freed, by stack.

#ifndef TRACERD_PROBES_STACKS_KERNEL_HEAP_TRACKER_H_
#define TRACERD_PROBES_STACKS_KERNEL_HEAP_TRACKER_H_

#include <memory>

#include "probes/data_source.h"

namespace tracerd {

class StackSource;

// It waits for the kernel.
Status TryKernelHeap();

std::unique_ptr<DataSource> MakeKernelHeapTracker(const SourceContext& context,
                                                  StackSource* stacks);

}  // namespace tracerd

#endif  // TRACERD_PROBES_STACKS_KERNEL_HEAP_TRACKER_H_
