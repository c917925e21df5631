#ifndef TRACERD_PROBES_FTRACE_ENCODE_TRANSCODER_H_
#define TRACERD_PROBES_FTRACE_ENCODE_TRANSCODER_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "formats/encode/event_plan.h"
#include "formats/ring_page.h"
#include "probes/ftrace/encode/compact_sched.h"
#include "probes/ftrace/encode/event_stencil.h"
#include "probes/symbols/symbol_interner.h"
#include "transport/packet_sink.h"

namespace tracerd {

// Where one recording stands on one ring.
struct CpuStream {
  uint32_t cpu = 0;
  // Serialized bundle fields that name a clock other than the boot clock.
  std::string_view clock_fields;
  // What to add to a record's time to get the boot clock's.
  int64_t clock_offset = 0;
  uint64_t last_timestamp = 0;
  bool follows_loss = false;
};

// Turns ring pages into one recording's bundles, straight in shared memory.
class Transcoder {
 public:
  // It must not write to the sink: a bundle is open there. Returning false keeps the record out
  // of the trace.
  using Observer = std::function<bool(uint32_t cpu, uint64_t timestamp, std::string_view record)>;

  Transcoder(PacketSink* sink, SymbolInterner* symbols, uint8_t buffer, uint32_t bundle_size);

  // Records with no plan are passed over.
  void Record(EventPlan plan, bool compact_sched);
  void Observe(uint32_t event_id, Observer observer);
  // Null if that event is not recorded.
  const EventPlan* PlanOf(uint32_t event_id) const;

  // Leaves a bundle open. Nothing else may use the sink before EndBundle.
  void Consume(CpuStream* stream, const RingPage& page);
  void ConsumeRecord(CpuStream* stream, uint64_t timestamp, std::string_view record);
  void EndBundle();

 private:
  enum class Route : uint8_t { kSkip, kEvent, kSwitch, kWaking };

  struct Handler {
    Route route = Route::kSkip;
    // kSkip for an event that is observed, or described in each bundle.
    Route quick_route = Route::kSkip;
    uint32_t compact_record_size = 0;
    uint64_t described_in_bundle = 0;
    EventPlan plan;
    EventStencil stencil;
    std::vector<Observer> observers;
  };

  static bool IsCompact(Route route) { return route >= Route::kSwitch; }

  Handler& HandlerOf(uint32_t event_id);
  void AddRow(Route route, uint64_t timestamp, std::string_view record);
  void SetRowsAside(uint64_t timestamp);
  char* EncodeMisfit(Handler* handler, uint64_t timestamp, std::string_view record);
  bool HasRoom(size_t size);
  void Handle(Handler* handler, uint64_t timestamp, std::string_view record);
  void BeginBundle(uint64_t timestamp, size_t event_size);
  void CountLoss(uint32_t cause, LossCount count);

  PacketSink* const sink_;
  SymbolInterner* const symbols_;
  const uint8_t buffer_;
  const uint32_t bundle_size_;
  // By event ID.
  std::vector<std::unique_ptr<Handler>> handlers_;
  CompactSched compact_;

  CpuStream* stream_ = nullptr;
  // The open bundle, which is in `scratch_` if the sink had no room. `limit_` is lowered by the
  // most that some compact rows can take, and HasRoom gives back the excess.
  char* start_ = nullptr;
  char* next_ = nullptr;
  char* limit_ = nullptr;
  char* content_end_ = nullptr;
  size_t rows_left_ = 0;
  uint32_t events_ = 0;
  uint64_t first_timestamp_ = 0;
  uint64_t last_timestamp_ = 0;
  uint64_t bundles_ = 0;
  std::vector<char> scratch_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_ENCODE_TRANSCODER_H_
