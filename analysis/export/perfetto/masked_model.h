#ifndef TRACERD_ANALYSIS_EXPORT_PERFETTO_MASKED_MODEL_H_
#define TRACERD_ANALYSIS_EXPORT_PERFETTO_MASKED_MODEL_H_

#include "analysis/model/trace_model.h"
#include "base/status.h"

namespace tracerd {

// Masks the credentials in the processes' command lines and in the recorded command, so that an
// export does not carry them further. The trace is one that LoadTrace made.
Status MaskCredentialsIn(TraceModel* trace);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_EXPORT_PERFETTO_MASKED_MODEL_H_
