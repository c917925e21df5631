// From a trace file, in any format that tracerq reads, to its tables.

#ifndef TRACERD_ANALYSIS_READER_TRACE_LOADER_H_
#define TRACERD_ANALYSIS_READER_TRACE_LOADER_H_

#include <functional>
#include <memory>
#include <string>

#include "analysis/model/trace_model.h"
#include "analysis/reader/trace_bytes.h"
#include "base/status.h"

namespace tracerd {

// The name, in the metadata, of why a compressed file or an archive came out only in part.
inline constexpr std::string_view kUnpackingError = "unpacking_error";

struct RuleSet;

// Gets the share of the work that is done.
using LoadProgress = std::function<void(double)>;

// Damage costs only what it touches, and is counted in the trace's stats. `name` is for messages.
Result<std::unique_ptr<TraceModel>> LoadTrace(
    const std::shared_ptr<TraceBytes>& file, const std::string& name,
    const LoadProgress& on_progress = [](double) {}, const RuleSet* user_rules = nullptr);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_TRACE_LOADER_H_
