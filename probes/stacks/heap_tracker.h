// What chosen processes have taken from their allocator and not freed, by stack.

#ifndef TRACERD_PROBES_STACKS_HEAP_TRACKER_H_
#define TRACERD_PROBES_STACKS_HEAP_TRACKER_H_

#include <memory>

#include "probes/data_source.h"

namespace tracerd {

class FtraceSource;
class StackSource;
class TaskNames;

// It probes this process's own allocator, and waits for the kernel.
Status TryHeap();

std::unique_ptr<DataSource> MakeHeapTracker(const SourceContext& context,
                                            const control::Origin& origin, FtraceSource* kernel,
                                            TaskNames* names, StackSource* stacks);

}  // namespace tracerd

#endif  // TRACERD_PROBES_STACKS_HEAP_TRACKER_H_
