// `--symbols`: names for the frames of stripped files, from copies that have them.

#ifndef TRACERD_ANALYSIS_CLI_SYMBOL_FILES_H_
#define TRACERD_ANALYSIS_CLI_SYMBOL_FILES_H_

#include <string>
#include <vector>

#include "analysis/model/trace_model.h"
#include "base/status.h"

namespace tracerd {

// Files are matched by their build IDs, whatever they are called and however deep they lie. Returns
// how many of the trace's modules had one.
Result<size_t> AddSymbolsFrom(const std::vector<std::string>& directories, TraceModel* trace);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_CLI_SYMBOL_FILES_H_
