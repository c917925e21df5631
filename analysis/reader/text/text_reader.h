// A trace as text: the kernel's `trace` file, or the output of `trace-cmd report` or of atrace.

#ifndef TRACERD_ANALYSIS_READER_TEXT_TEXT_READER_H_
#define TRACERD_ANALYSIS_READER_TEXT_TEXT_READER_H_

#include <memory>

#include "analysis/model/stats.h"
#include "analysis/reader/trace_bytes.h"
#include "base/status.h"

namespace tracerd {

inline constexpr std::string_view kTextRecorder = "ftrace, as text";

// Returns the trace in our own format. Lines that were not understood are counted in `stats`. A
// message follows the file's name.
Result<std::shared_ptr<TraceBytes>> ConvertText(TraceBytes* file, Stats* stats);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_TEXT_TEXT_READER_H_
