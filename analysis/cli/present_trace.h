#ifndef TRACERD_ANALYSIS_CLI_PRESENT_TRACE_H_
#define TRACERD_ANALYSIS_CLI_PRESENT_TRACE_H_

#include "base/status.h"
#include "base/unique_fd.h"

namespace tracerd {

// A trace of this moment, in a file with no name. It comes from the `tracerd` that is beside this
// program or else on the PATH, which asks the service if there is one.
Result<UniqueFd> RecordPresent();

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_CLI_PRESENT_TRACE_H_
