// Finds the packets of a trace, inside compressed ones and past damage.

#ifndef TRACERD_ANALYSIS_READER_PERFETTO_PACKET_WALK_H_
#define TRACERD_ANALYSIS_READER_PERFETTO_PACKET_WALK_H_

#include <functional>
#include <string_view>

#include "analysis/model/stats.h"
#include "analysis/reader/trace_bytes.h"
#include "base/status.h"

namespace tracerd {

struct PacketVisitor {
  // Its fields are well formed, though their content may not be.
  std::function<void(std::string_view packet)> on_packet;
  // The whole fields of a bundle that the end of the data cuts through.
  std::function<void(std::string_view bundle)> on_cut_bundle;
  // How far into the file the walk is.
  std::function<void(size_t offset)> on_progress;
  // One of the trace's pieces is over, and another follows.
  std::function<void()> on_next_piece = [] {};
};

// Damage is counted in `stats`. It fails past a limit, and for a file that is no trace. The message
// follows the file's name.
Status WalkPackets(TraceBytes* trace, const PacketVisitor& visitor, Stats* stats);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_PERFETTO_PACKET_WALK_H_
