// Hands a trace's events and packets to the importers, in the order of time.

#ifndef TRACERD_ANALYSIS_READER_PERFETTO_EVENT_MERGER_H_
#define TRACERD_ANALYSIS_READER_PERFETTO_EVENT_MERGER_H_

#include <functional>
#include <memory>

#include "analysis/importers/import_context.h"
#include "analysis/reader/perfetto/event_catalog.h"
#include "analysis/reader/perfetto/trace_index.h"

namespace tracerd {

// Only the bundles that overlap in time are decoded at once.
class EventMerger {
 public:
  static std::unique_ptr<EventMerger> Make(EventCatalog* catalog, ImportContext* context);
  virtual ~EventMerger() = default;

  // Imports all that happened before `end`, which is what the index was taken before. Its later
  // events wait for the next call. `on_bundle` is told of each bundle that has been read.
  virtual void Merge(const TraceIndex& index, int64_t end,
                     const std::function<void(const IndexedBundle&)>& on_bundle) = 0;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_PERFETTO_EVENT_MERGER_H_
