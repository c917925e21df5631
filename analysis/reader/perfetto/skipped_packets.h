// Perfetto's format holds much that tracerq does not read, such as Chrome's events. A trace of
// those is not damaged and has lost nothing, but it must not pass for an empty one.

#ifndef TRACERD_ANALYSIS_READER_PERFETTO_SKIPPED_PACKETS_H_
#define TRACERD_ANALYSIS_READER_PERFETTO_SKIPPED_PACKETS_H_

#include <cstdint>
#include <map>

#include "analysis/model/stats.h"

namespace tracerd {

class SkippedPackets {
 public:
  // For each message in a packet that no importer has asked for.
  void Add(uint32_t field);
  // As the rows `skipped_packets`, whose index is the field of TracePacket.
  void WriteTo(Stats* stats) const;

 private:
  std::map<uint32_t, int64_t> counts_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_PERFETTO_SKIPPED_PACKETS_H_
