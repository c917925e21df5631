// From a file in any format that tracerq reads to a trace in Perfetto's.

#ifndef TRACERD_ANALYSIS_READER_CONVERSION_H_
#define TRACERD_ANALYSIS_READER_CONVERSION_H_

#include <memory>

#include "analysis/model/stats.h"
#include "analysis/reader/trace_bytes.h"
#include "base/status.h"

namespace tracerd {

// Gives the file's own bytes if they need no converting. Damage is counted in `stats`. A message
// follows the file's name.
Result<std::shared_ptr<TraceBytes>> ConvertToPackets(const std::shared_ptr<TraceBytes>& file,
                                                     Stats* stats);

// Whether a trace with this `tracing_service_version` was converted, now or by an export, from a
// format that does not say which process each thread is in.
bool LacksProcesses(std::string_view recorder);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_CONVERSION_H_
