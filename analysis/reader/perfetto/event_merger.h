// The second pass over a trace: its events and packets go to the importers in the order of time.

#ifndef TRACERD_ANALYSIS_READER_PERFETTO_EVENT_MERGER_H_
#define TRACERD_ANALYSIS_READER_PERFETTO_EVENT_MERGER_H_

#include <functional>

#include "analysis/importers/import_context.h"
#include "analysis/reader/perfetto/event_catalog.h"
#include "analysis/reader/perfetto/trace_index.h"
#include "analysis/reader/trace_bytes.h"

namespace tracerd {

// Only the bundles that overlap in time are decoded at once.
void MergeEvents(const TraceIndex& index, TraceBytes* bytes, EventCatalog* catalog,
                 ImportContext* context, const std::function<void(double)>& on_progress);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_PERFETTO_EVENT_MERGER_H_
