// What chosen processes have taken from their allocator and not freed, by stack.

#ifndef TRACERD_PROBES_STACKS_HEAP_TRACKER_H_
#define TRACERD_PROBES_STACKS_HEAP_TRACKER_H_

#include <memory>

#include "probes/data_source.h"

namespace tracerd {

std::unique_ptr<DataSource> MakeHeapTracker(SourceContext* context);

}  // namespace tracerd

#endif  // TRACERD_PROBES_STACKS_HEAP_TRACKER_H_
