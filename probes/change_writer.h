// Writes what has changed about many things of one kind, such as cgroups, and loses no change.
//
// A source that writes only changes must know that each has arrived, or the trace shows the old
// value for as long as the thing stays as it is. So a change that the sink refuses waits here, and
// is tried again at each Write. Only the latest of each thing waits.
//
// A value is written twice: as data, and as a baseline for the files that begin after that data.

#ifndef TRACERD_PROBES_CHANGE_WRITER_H_
#define TRACERD_PROBES_CHANGE_WRITER_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <unordered_set>

#include "transport/packet_sink.h"

namespace tracerd {

class ChangeWriter {
 public:
  // Makes the fields of a TracePacket from one value, or from several that are joined. A baseline
  // has no time.
  using MakePacket =
      std::function<WireWriter(std::optional<uint64_t> time, const WireWriter& values)>;

  ChangeWriter(PacketSink* sink, uint8_t buffer, StateTopic topic, MakePacket make_packet);
  // For values that are whole fields of that field of TracePacket.
  static MakePacket InField(uint32_t packet_field);

  // The thing has this value from `time` on.
  void Set(int32_t id, uint64_t time, WireWriter value);
  // It has been seen again, unchanged.
  void Repeat(int32_t id, uint64_t time, WireWriter value);
  // It is gone, and the value says so. Later files know nothing of it.
  void End(int32_t id, uint64_t time, WireWriter value);
  // Its value is not known to hold after `held_until`. Set and End take their own time for that.
  void Withdraw(int32_t id, uint64_t held_until);

  // Writes what waits, as far as the sink takes it.
  void Write();
  bool is_waiting(int32_t id) const { return waiting_.contains(id); }
  bool has_waiting() const { return !waiting_.empty(); }

 private:
  struct Change {
    uint64_t time = 0;
    WireWriter value;
    bool needs_baseline = false;
  };

  bool WriteBaselines();
  bool WriteOnePacket();

  PacketSink* const sink_;
  const uint8_t buffer_;
  const StateTopic topic_;
  const MakePacket make_packet_;
  std::map<int32_t, Change> waiting_;
  std::unordered_set<int32_t> with_baseline_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_CHANGE_WRITER_H_
