// Print formats for the events that the kernel prints with code, and for those that a trace
// without formats can't do without.

#ifndef TRACERD_ANALYSIS_PRINT_BUILTIN_FORMATS_H_
#define TRACERD_ANALYSIS_PRINT_BUILTIN_FORMATS_H_

#include <string>
#include <string_view>

#include "analysis/print/event_values.h"
#include "analysis/print/record_printers.h"
#include "formats/event_format.h"

namespace tracerd {

struct EffectiveFormat {
  // What precedes the body in a line: "sched_switch: ".
  std::string label;
  // Empty if there is none.
  std::string print_format;
  // If it is set, it prints in the format's place.
  RecordPrinter printer;
};

EffectiveFormat FindEffectiveFormat(std::string_view group, const EventFormat& format,
                                    const KernelDescription& kernel);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_PRINT_BUILTIN_FORMATS_H_
