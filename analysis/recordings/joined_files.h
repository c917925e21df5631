// Finds where `cat` has joined texts, or trace.dat files. part_survey.h does so for Perfetto's
// format.

#ifndef TRACERD_ANALYSIS_RECORDINGS_JOINED_FILES_H_
#define TRACERD_ANALYSIS_RECORDINGS_JOINED_FILES_H_

#include <vector>

#include "analysis/reader/trace_bytes.h"

namespace tracerd {

// The offset of each trace after the first. Empty for a file of any other format.
std::vector<size_t> FindJoins(TraceBytes* file);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_RECORDINGS_JOINED_FILES_H_
