// Lists a bundle's events in the order of time, without reading their fields. It touches nothing
// but the bundle, so any thread may run it.

#ifndef TRACERD_ANALYSIS_READER_PERFETTO_BUNDLE_DECODER_H_
#define TRACERD_ANALYSIS_READER_PERFETTO_BUNDLE_DECODER_H_

#include <string_view>
#include <vector>

#include "analysis/model/event_layout.h"
#include "analysis/reader/perfetto/trace_index.h"

namespace tracerd {

// What the catalog needs to find a layout.
struct EventKind {
  EventLayout::Form form;
  uint32_t number;
  // Only for Form::kByName.
  std::string_view payload;
};

struct BundledEvent {
  std::string_view payload() const { return {encoded + payload_offset, payload_size}; }

  int64_t ts;
  // As EventRow::place. The record is one of the bundle's own.
  union {
    const char* encoded;
    uint32_t compact_record;
  };
  uint32_t payload_offset;
  uint32_t payload_size;
  uint32_t kind;
  int32_t pid;
  uint8_t flags;
  // Perfetto's columns leave the running thread to be told from the CPU's last switch.
  bool lacks_thread;
};

struct DecodedBundle {
  std::vector<BundledEvent> events;
  std::vector<EventKind> kinds;
  // A name in these is zero, or one more than its index in `names`.
  std::vector<CompactRecord> compact_records;
  std::vector<std::string_view> names;
  int64_t malformed = 0;
};

// Replaces what `out` holds, and reuses its memory.
void DecodeBundle(const IndexedBundle& bundle, DecodedBundle* out);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_PERFETTO_BUNDLE_DECODER_H_
