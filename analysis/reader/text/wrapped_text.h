// Text traces as other tools wrap them. Each function returns the plain text, or a message that
// follows the file's name.

#ifndef TRACERD_ANALYSIS_READER_TEXT_WRAPPED_TEXT_H_
#define TRACERD_ANALYSIS_READER_TEXT_WRAPPED_TEXT_H_

#include <memory>
#include <string_view>

#include "analysis/model/stats.h"
#include "analysis/reader/trace_bytes.h"
#include "base/status.h"

namespace tracerd {

// For a zlib stream. What precedes any damage is kept, and the damage is counted in `stats`.
Result<std::shared_ptr<TraceBytes>> InflateText(std::string_view stream, Stats* stats);
// Parts of the page that are not ftrace's are counted in `stats`.
Result<std::shared_ptr<TraceBytes>> ExtractSystrace(std::string_view page, Stats* stats);

void CountTruncatedArchive(Stats* stats);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_TEXT_WRAPPED_TEXT_H_
