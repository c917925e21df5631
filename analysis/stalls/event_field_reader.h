#ifndef TRACERD_ANALYSIS_STALLS_EVENT_FIELD_READER_H_
#define TRACERD_ANALYSIS_STALLS_EVENT_FIELD_READER_H_

#include <cstdint>
#include <string_view>

#include "analysis/model/trace_model.h"

namespace tracerd {

struct EventWithId : EventRow {
  uint32_t id;
};

// One event's fields, by their names. One that it lacks is zero, or empty.
class EventFieldReader {
 public:
  explicit EventFieldReader(const TraceModel& trace) : trace_(trace) {}

  void Select(const EventWithId& event) { layout_ = &trace_.Decode(event.id, &decoded_); }
  int64_t Number(std::string_view name) const { return Find(name).integer; }
  std::string_view Text(std::string_view name) const { return Find(name).bytes; }
  bool is_in_interrupt() const { return (decoded_.flags & kInterruptFlags) != 0; }

 private:
  static constexpr uint8_t kInterruptFlags = 0x08 | 0x10;

  FieldValue Find(std::string_view name) const {
    const uint16_t index = layout_->FindField(name);
    return index == EventLayout::kNoField ? FieldValue() : decoded_.fields[index];
  }

  const TraceModel& trace_;
  const EventLayout* layout_ = nullptr;
  DecodedEvent decoded_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_STALLS_EVENT_FIELD_READER_H_
