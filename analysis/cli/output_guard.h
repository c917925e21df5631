// Keeps a command's output from replacing a trace, as `-o traces/*` with the name forgotten would.

#ifndef TRACERD_ANALYSIS_CLI_OUTPUT_GUARD_H_
#define TRACERD_ANALYSIS_CLI_OUTPUT_GUARD_H_

#include <string>
#include <vector>

#include "base/status.h"

namespace tracerd {

// Fails if `output` is among the files to be read, or is any trace but an export of tracerd's own.
Status CheckOutput(const std::string& output, const std::vector<std::string>& files);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_CLI_OUTPUT_GUARD_H_
