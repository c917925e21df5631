// trace-cmd's trace.dat. Its records go through the recorder's own plans and encoder.

#ifndef TRACERD_ANALYSIS_READER_TRACE_DAT_DAT_READER_H_
#define TRACERD_ANALYSIS_READER_TRACE_DAT_DAT_READER_H_

#include <memory>

#include "analysis/model/stats.h"
#include "analysis/reader/trace_bytes.h"
#include "base/status.h"

namespace tracerd {

inline constexpr std::string_view kTraceDatRecorder = "trace-cmd";

// Returns the trace in our own format. Damage is counted in `stats`. A message follows the file's
// name.
Result<std::shared_ptr<TraceBytes>> ConvertTraceDat(TraceBytes* file, Stats* stats);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_TRACE_DAT_DAT_READER_H_
