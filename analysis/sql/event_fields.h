// The kernel's fields as SQL values, decoded when they are asked for.

#ifndef TRACERD_ANALYSIS_SQL_EVENT_FIELDS_H_
#define TRACERD_ANALYSIS_SQL_EVENT_FIELDS_H_

#include <string>

#include "analysis/model/trace_model.h"
#include "analysis/sql/cell.h"

namespace tracerd {

// A code address is its symbol's name where the trace has it, an array is JSON, and a dev_t is as
// stat() gives it.
Cell::Type SqlTypeOf(const FieldFormat& field);

Cell CellOf(const ArgValue& value, const StringPool& strings);

// Keeps the event that it last decoded.
class EventFields {
 public:
  explicit EventFields(const TraceModel* trace) : trace_(trace) {}

  const EventLayout& Select(uint32_t event) {
    if (event == event_) return *layout_;
    event_ = event;
    layout_ = &trace_->Decode(event, &decoded_);
    if (layout_->message_field != EventLayout::kNoField) AddMessage();
    return *layout_;
  }

  // These are about the selected event.
  const DecodedEvent& decoded() const { return decoded_; }
  // NULL for kNoField.
  Cell Value(uint16_t field);

 private:
  void AddMessage();
  Cell Symbol(const FieldValue& value) const;
  Cell Array(const FieldFormat& format, std::string_view bytes);

  const TraceModel* const trace_;
  uint32_t event_ = kNone;
  const EventLayout* layout_ = nullptr;
  DecodedEvent decoded_;
  std::string array_;
  std::string message_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_SQL_EVENT_FIELDS_H_
