// Takes a trace out of a compressed file or an archive.
//
// libarchive does that, but for gzip and zstd. It does not test gzip's checksum, so damage would
// pass for events. It refuses the windows of `zstd --long`, and drops the last block of a file that
// is cut off. So those two go to Decompress, which a trace's compressed packets need anyway.
//
// What came out before any damage is kept, and its damage() has the cause. If nothing did, that
// is an error. A message follows the file's name.

#ifndef TRACERD_ANALYSIS_READER_UNPACK_H_
#define TRACERD_ANALYSIS_READER_UNPACK_H_

#include <memory>
#include <optional>
#include <string_view>

#include "analysis/reader/trace_bytes.h"
#include "base/status.h"

namespace tracerd {

// For a format that IsCompressed.
Result<std::shared_ptr<TraceBytes>> UnpackFile(std::string_view bytes);

// The one trace among the members of a zip or tar archive.
Result<std::shared_ptr<TraceBytes>> ExtractTrace(const TraceBytes& archive);

// The size of the zip archive that the bytes start with, unless it is damaged.
std::optional<size_t> MeasureZip(std::string_view bytes);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_UNPACK_H_
