// From a file in any format that tracerq reads to a trace in Perfetto's.

#ifndef TRACERD_ANALYSIS_READER_CONVERSION_H_
#define TRACERD_ANALYSIS_READER_CONVERSION_H_

#include <memory>

#include "analysis/model/stats.h"
#include "analysis/reader/trace_bytes.h"
#include "base/status.h"

namespace tracerd {

struct Converted {
  // The file's own, if it needs no converting.
  std::shared_ptr<TraceBytes> bytes;
  // Its format does not say which process each thread is in.
  bool lacks_processes = false;
};

// Damage is counted in `stats`. A message follows the file's name.
Result<Converted> ConvertToPackets(const std::shared_ptr<TraceBytes>& file, Stats* stats);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_CONVERSION_H_
