// From the names on a command line to files.

#ifndef TRACERD_ANALYSIS_RECORDINGS_TRACE_PATHS_H_
#define TRACERD_ANALYSIS_RECORDINGS_TRACE_PATHS_H_

#include <string>
#include <vector>

#include "base/status.h"

namespace tracerd {

struct TracePaths {
  // Each file once, however many names lead to it.
  std::vector<std::string> files;
  // Of the names that led to none, and the directories that could not be read.
  std::vector<Status> errors;
};

// A directory stands for the files at any depth below it, but for hidden ones and tracerq's own
// pages. A name that no file has may be a shell's pattern. "-" and pipes stay as they are.
TracePaths FindTraceFiles(const std::vector<std::string>& names);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_RECORDINGS_TRACE_PATHS_H_
