#ifndef TRACERD_PROBES_MEMORY_NOTES_H_
#define TRACERD_PROBES_MEMORY_NOTES_H_

#include <set>
#include <string>

#include "protos/field_numbers.h"
#include "transport/packet_sink.h"

namespace tracerd {

// Tells the trace's reader what a source could not record, each sentence once.
class MemoryNotes {
 public:
  explicit MemoryNotes(PacketSink* sink) : sink_(sink) {}

  void Add(const std::string& sentence) {
    if (!told_.insert(sentence).second) return;
    WireWriter packet;
    packet.Message(fields::TracePacket::kTracerd,
                   [&] { packet.Bytes(fields::TracerdPacket::kMemoryNote, sentence); });
    sink_->WritePermanentState(packet);
  }

 private:
  PacketSink* const sink_;
  std::set<std::string> told_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_MEMORY_NOTES_H_
