// A loaded trace as a file for Perfetto's viewer.

#ifndef TRACERD_ANALYSIS_EXPORT_PERFETTO_PERFETTO_EXPORT_H_
#define TRACERD_ANALYSIS_EXPORT_PERFETTO_PERFETTO_EXPORT_H_

#include <string>

#include "analysis/model/trace_model.h"
#include "base/status.h"

namespace tracerd {

// Writes what is in the trace's focus, as a compressed trace that opens alone. The trace is one
// that LoadTrace made. An empty path, or "-", is standard output.
Status ExportPerfetto(const TraceModel& trace, const std::string& path);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_EXPORT_PERFETTO_PERFETTO_EXPORT_H_
