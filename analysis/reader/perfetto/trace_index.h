// The first pass over a trace: where its events are, and when.

#ifndef TRACERD_ANALYSIS_READER_PERFETTO_TRACE_INDEX_H_
#define TRACERD_ANALYSIS_READER_PERFETTO_TRACE_INDEX_H_

#include <functional>
#include <string_view>
#include <vector>

#include "analysis/importers/import_context.h"
#include "analysis/reader/limits.h"
#include "analysis/reader/perfetto/event_catalog.h"
#include "analysis/reader/perfetto/file_parts.h"
#include "analysis/reader/trace_bytes.h"
#include "base/status.h"

namespace tracerd {

struct IndexedBundle {
  std::string_view bytes;
  // Of its earliest event, on the trace's clock.
  int64_t ts = INT64_MAX;
  // From the events' clock to the trace's.
  int64_t clock_offset = 0;
  // Among the file's bundles.
  uint32_t position = 0;
  uint32_t event_count = 0;
  uint16_t cpu = 0;
};

// A field of a packet that some importer wants.
struct IndexedPacket {
  int64_t ts;
  uint32_t field;
  std::string_view bytes;
};

// Both lists are in the order of time.
struct TraceIndex {
  std::vector<IndexedBundle> bundles;
  std::vector<IndexedPacket> packets;
  uint64_t event_count = 0;
  uint64_t compact_count = 0;
  DeclaredBounds bounds;
};

// Also fills the catalog, and the trace's symbols, metadata and losses. `on_progress` gets the
// share that is done.
Result<TraceIndex> IndexTrace(TraceBytes* bytes, ImportContext* context, EventCatalog* catalog,
                              const std::function<void(double)>& on_progress);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_PERFETTO_TRACE_INDEX_H_
