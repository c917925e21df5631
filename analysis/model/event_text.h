// A loaded trace's events as the kernel would print them.

#ifndef TRACERD_ANALYSIS_MODEL_EVENT_TEXT_H_
#define TRACERD_ANALYSIS_MODEL_EVENT_TEXT_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/model/trace_model.h"
#include "analysis/print/event_printer.h"
#include "analysis/print/gfp_flags.h"

namespace tracerd {

// It compiles each format when it is first needed. One thread uses it at a time.
class EventText {
 public:
  explicit EventText(const TraceModel* trace) : trace_(trace), printers_(trace->layouts.size()) {}

  // Returns why the line may differ from the kernel's, or nothing.
  std::string_view AppendLine(uint32_t event, std::string* out);
  const EventPrinter& PrinterOf(size_t layout);
  // From the trace's formats, or else by its kernel's release.
  const GfpFlagNames& gfp_names();

 private:
  const TraceModel* const trace_;
  std::vector<std::optional<EventPrinter>> printers_;
  std::optional<GfpFlagNames> gfp_names_;
  DecodedEvent decoded_;
};

// The value of EventLayout::message_field, for an event that has one.
std::string MessageOf(const TraceModel& trace, uint32_t event, const DecodedEvent& decoded);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_EVENT_TEXT_H_
