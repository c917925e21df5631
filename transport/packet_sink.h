#ifndef TRACERD_TRANSPORT_PACKET_SINK_H_
#define TRACERD_TRANSPORT_PACKET_SINK_H_

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include "protos/loss_tally.h"
#include "protos/wire_writer.h"
#include "transport/shared_ring.h"

namespace tracerd {

// Where the probes put one recording's packets. When the shared ring fills up, it waits once, for
// 200 ms at most. If the service is slower than that, data is dropped and counted, and state is
// queued. Only the loop's thread may call it.
class PacketSink {
 public:
  // State goes to `state_buffer`, so that it ages with the events that need it.
  PacketSink(SharedRing ring, uint32_t sequence_id, uint8_t state_buffer);

  // `fields` are those of a TracePacket. RecordKind says what becomes of each kind. Those that
  // return false have written nothing, since too much is waiting already.
  bool WriteData(uint8_t buffer, uint64_t time, const WireWriter& fields);
  void WritePermanentState(const WireWriter& fields, uint64_t needed_from = 0);
  // `buffer` is for state that the data of another buffer needs.
  bool WriteState(StateKey key, uint64_t needed_from, const WireWriter& fields,
                  std::optional<uint8_t> buffer = std::nullopt);
  // For a topic with a single piece. It is never refused: if too much is waiting, it takes the
  // place of an earlier one.
  void WriteLatestState(StateKey key, uint64_t needed_from, const WireWriter& fields);
  void ForgetState(StateKey key);
  bool WriteBaseline(uint8_t buffer, StateKey key, uint64_t time, const WireWriter& fields);
  void ForgetBaseline(uint8_t buffer, StateKey key, uint64_t held_until);
  void MarkTime(uint64_t time);

  // To build a packet in place. Null if it would have to be dropped. Nothing else may be written
  // before Commit.
  char* Reserve(size_t size);
  void Commit(const RecordHeader& header) { ring_.Commit(header); }

  // Passes on all that is written, as far as there is room.
  void Publish();
  // From now on, wait for the service and drop nothing.
  void WaitWithoutLimit() { waits_without_limit_ = true; }

  uint32_t sequence_id() const { return sequence_id_; }
  uint8_t state_buffer() const { return state_buffer_; }
  // For something that was refused, and may be outdated by the time that there is room.
  void CountGap();
  // What is lost and not yet reported.
  LossTally& losses() { return losses_; }

 private:
  struct Waiting {
    RecordHeader header;
    std::string packet;
  };

  std::string Wrap(const WireWriter& fields) const;
  bool TryEnqueue(const RecordHeader& header, const WireWriter& fields);
  void Enqueue(RecordHeader header, std::string packet);
  bool WriteWaiting();
  char* MakeRoom(size_t size);

  SharedRing ring_;
  const uint32_t sequence_id_;
  const uint8_t state_buffer_;
  std::deque<Waiting> waiting_;
  size_t waiting_size_ = 0;
  bool is_stalled_ = false;
  bool waits_without_limit_ = false;
  LossTally losses_;
};

}  // namespace tracerd

#endif  // TRACERD_TRANSPORT_PACKET_SINK_H_
