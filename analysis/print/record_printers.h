// The kernel prints some records with code of its own, and their `print fmt` is only a sketch of
// that. These print them the same way.

#ifndef TRACERD_ANALYSIS_PRINT_RECORD_PRINTERS_H_
#define TRACERD_ANALYSIS_PRINT_RECORD_PRINTERS_H_

#include <algorithm>
#include <functional>
#include <string>

#include "analysis/print/expression.h"
#include "formats/event_format.h"

namespace tracerd {

// Appends the text without its last newline, and escapes what the record holds.
using RecordPrinter = std::function<void(Evaluation&, std::string*)>;

// Past the end if there is none, where Evaluation::Field finds a missing value.
inline size_t IndexOfField(const EventFormat& format, std::string_view name) {
  return std::ranges::find(format.fields, name, &FieldFormat::name) - format.fields.begin();
}

RecordPrinter MakeSyscallEntryPrinter(const EventFormat& format, const KernelDescription& kernel);

// Each of these is null for a format that is not of its kind.

// Markers, trace_printk, stacks and functions. Their lines have no event's name.
RecordPrinter FindFtracePrinter(const EventFormat& format, const KernelDescription& kernel);
// Kprobes, uprobes, fprobes and eprobes, which can be in any group.
RecordPrinter FindProbePrinter(std::string_view group, const EventFormat& format,
                               const KernelDescription& kernel);
RecordPrinter FindSyntheticPrinter(const EventFormat& format, const KernelDescription& kernel);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_PRINT_RECORD_PRINTERS_H_
