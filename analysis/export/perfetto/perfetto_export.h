// A loaded trace as a file for Perfetto's viewer.

#ifndef TRACERD_ANALYSIS_EXPORT_PERFETTO_PERFETTO_EXPORT_H_
#define TRACERD_ANALYSIS_EXPORT_PERFETTO_PERFETTO_EXPORT_H_

#include <string>

#include "analysis/model/trace_model.h"
#include "analysis/model/window.h"
#include "base/status.h"

namespace tracerd {

struct PerfettoExportOptions {
  // Those that are not in the window. A recording that followed some processes has a window too,
  // and is exported whole unless the user chooses.
  bool cuts_processes = false;
  // In the packets. The model must have been through MaskCredentialsIn.
  bool masks_credentials = true;
};

// Writes what is in the window, as a compressed trace that opens alone. The trace is one
// that LoadTrace made. An empty path, or "-", is standard output.
Status ExportPerfetto(const TraceModel& trace, const Window& window, PerfettoExportOptions options,
                      const std::string& path);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_EXPORT_PERFETTO_PERFETTO_EXPORT_H_
