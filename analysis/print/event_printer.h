// Prints one type of event as the kernel would. Pure: values in, text out.

#ifndef TRACERD_ANALYSIS_PRINT_EVENT_PRINTER_H_
#define TRACERD_ANALYSIS_PRINT_EVENT_PRINTER_H_

#include <memory>
#include <string>
#include <string_view>

#include "analysis/print/event_values.h"
#include "base/status.h"
#include "formats/event_format.h"

namespace tracerd {

// Immutable, so any threads may share one. Copies are cheap. Only a format can break a line: in
// what the event holds, ASCII's control codes become \xNN. Other bytes are left as they are, so
// whoever sends the text to a terminal still escapes it.
class EventPrinter {
 public:
  // Keeps no reference to its arguments. A format that can't be compiled gives a printer of
  // `name=value` pairs. For a trace without formats, describe the fields and leave
  // `print_format` empty: a field named gfp_flags then prints by the kernel's release.
  EventPrinter(std::string_view group, const EventFormat& format, const KernelDescription& kernel);

  // Why this printer falls back to `name=value`, if it does.
  const Status& status() const;

  // Both return why the text may differ from the kernel's, or nothing if it is exact. The reason
  // is one of a few for each printer, and lives as long as the printer.

  // What follows the event's name: "sig=9 errno=0 ...".
  std::string_view AppendBody(const EventValues& event, std::string* out) const;
  // The line of the `trace` file, with its newline.
  std::string_view AppendLine(const LineContext& context, const EventValues& event,
                              std::string* out) const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_PRINT_EVENT_PRINTER_H_
