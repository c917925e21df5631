// A trace in a zip archive.

#ifndef TRACERD_ANALYSIS_READER_ZIP_ZIP_READER_H_
#define TRACERD_ANALYSIS_READER_ZIP_ZIP_READER_H_

#include <memory>
#include <string_view>

#include "analysis/reader/trace_bytes.h"
#include "base/status.h"

namespace tracerd {

// Returns the bytes of the archive's one trace. A message follows the file's name.
Result<std::shared_ptr<TraceBytes>> UnzipTrace(std::string_view archive);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_ZIP_ZIP_READER_H_
