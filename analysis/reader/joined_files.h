// Finds where `cat` has joined files that are not in Perfetto's format.

#ifndef TRACERD_ANALYSIS_READER_JOINED_FILES_H_
#define TRACERD_ANALYSIS_READER_JOINED_FILES_H_

#include <vector>

#include "analysis/reader/trace_bytes.h"

namespace tracerd {

// The offset of each file after the first.
std::vector<size_t> FindJoins(TraceBytes* file);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_JOINED_FILES_H_
