// Lists a bundle's events in the order of time, without reading their fields.

#ifndef TRACERD_ANALYSIS_READER_BUNDLE_DECODER_H_
#define TRACERD_ANALYSIS_READER_BUNDLE_DECODER_H_

#include <string_view>
#include <vector>

#include "analysis/model/trace_model.h"
#include "analysis/reader/event_catalog.h"
#include "analysis/reader/trace_index.h"

namespace tracerd {

struct BundledEvent {
  // Without its thread.
  EventRow row;
  // Empty for an event from columns.
  std::string_view payload;
  int32_t pid;
  uint8_t flags;
  // Perfetto's columns leave the running thread to be told from the CPU's last switch.
  bool lacks_thread;
};

class BundleDecoder {
 public:
  BundleDecoder(TraceModel* trace, EventCatalog* catalog);

  void Decode(const IndexedBundle& bundle, std::vector<BundledEvent>* events);

 private:
  void AddEvent(const char* at_size, std::string_view bytes);
  void AddSwitches(MessageView columns);
  void AddWakings(MessageView columns);
  // The name with that index in the columns' table.
  int32_t Name(uint64_t index);
  void AddCompact(uint16_t layout, uint64_t time, const CompactRecord& record,
                  std::optional<int32_t> pid);
  uint16_t LayoutOf(const EventEnvelope& event);
  // The events that were added since the last call join the ones before them.
  void Merge();

  TraceModel* const trace_;
  EventCatalog* const catalog_;
  int64_t& malformed_;
  int64_t& unknown_;

  // These last for one bundle.
  const IndexedBundle* bundle_ = nullptr;
  std::vector<BundledEvent>* events_ = nullptr;
  size_t merged_ = 0;
  std::vector<StringId> names_;
  std::array<std::pair<uint32_t, uint16_t>, 64> recent_layouts_;
  std::vector<BundledEvent> scratch_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_BUNDLE_DECODER_H_
