// The places in a trace's packets that hold a thread's name.

#ifndef TRACERD_ANALYSIS_EXPORT_PERFETTO_THREAD_NAMES_H_
#define TRACERD_ANALYSIS_EXPORT_PERFETTO_THREAD_NAMES_H_

#include "analysis/export/thread_name_masks.h"
#include "protos/wire_writer.h"

namespace tracerd {

// Returns the packet's fields, with each thread's name masked.
WireWriter MaskThreadNames(WireWriter packet, const ThreadNameMasks& masks);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_EXPORT_PERFETTO_THREAD_NAMES_H_
