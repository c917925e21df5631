// The first look at each packet of a trace: where its events are, and when.

#ifndef TRACERD_ANALYSIS_READER_PERFETTO_TRACE_INDEX_H_
#define TRACERD_ANALYSIS_READER_PERFETTO_TRACE_INDEX_H_

#include <memory>
#include <string_view>
#include <vector>

#include "analysis/importers/import_context.h"
#include "analysis/reader/limits.h"
#include "analysis/reader/perfetto/event_catalog.h"
#include "analysis/reader/perfetto/file_parts.h"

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
  bool follows_gap = false;
  // Its time is yet to be moved to the trace's clock.
  bool is_on_raw_clock = false;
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
};

// It also fills the catalog, and the trace's symbols, metadata and losses.
class TraceIndexer {
 public:
  static std::unique_ptr<TraceIndexer> Make(ImportContext* context, EventCatalog* catalog);
  virtual ~TraceIndexer() = default;

  // The bytes must last as long as the model. A bundle alone is of the sequence of the one before.
  virtual void AddPacket(MessageView packet) = 0;
  virtual void AddBundle(std::string_view bytes) = 0;
  // Call it after each file of a series. The files that follow have nothing new before this time.
  virtual int64_t EndFile() = 0;

  // Hands over what begins before `ts`.
  virtual TraceIndex TakeBefore(int64_t ts) = 0;
  // Call it after the last packet.
  virtual DeclaredBounds Finish() = 0;
  virtual uint64_t event_count() const = 0;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_PERFETTO_TRACE_INDEX_H_
