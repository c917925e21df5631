#ifndef TRACERD_PROBES_DMABUF_DMABUF_TRACKER_H_
#define TRACERD_PROBES_DMABUF_DMABUF_TRACKER_H_

#include <memory>

#include "probes/data_source.h"

namespace tracerd {

class FtraceSource;

// Records who holds DMA-BUFs and, on a kernel without Android's dma_heap_stat, makes that event
// from what the kernel has.
std::unique_ptr<DataSource> MakeDmaBufTracker(const SourceContext& context, FtraceSource* kernel);

}  // namespace tracerd

#endif  // TRACERD_PROBES_DMABUF_DMABUF_TRACKER_H_
