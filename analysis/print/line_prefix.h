// The start of a line in the kernel's `trace` file: task, CPU, flags and time.

#ifndef TRACERD_ANALYSIS_PRINT_LINE_PREFIX_H_
#define TRACERD_ANALYSIS_PRINT_LINE_PREFIX_H_

#include <string>

#include "analysis/print/event_values.h"
#include "analysis/print/kernel_release.h"

namespace tracerd {

void AppendLinePrefix(const LineContext& context, const EventValues& event, KernelRelease release,
                      std::string* out);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_PRINT_LINE_PREFIX_H_
