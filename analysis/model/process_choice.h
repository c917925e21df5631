// Which processes the values of --process mean.

#ifndef TRACERD_ANALYSIS_MODEL_PROCESS_CHOICE_H_
#define TRACERD_ANALYSIS_MODEL_PROCESS_CHOICE_H_

#include <string>
#include <vector>

#include "analysis/model/trace_model.h"
#include "base/status.h"

namespace tracerd {

// Each value is an ID, a name, or else a shell's pattern for names. One that matches nothing is an
// error. A name that a `followed` process has does not also mean its namesakes elsewhere on the
// machine. The result is by upid, and so is `followed` unless it is empty.
Result<std::vector<bool>> FindProcesses(const TraceModel& trace, const std::vector<bool>& followed,
                                        const std::vector<std::string>& values);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_PROCESS_CHOICE_H_
