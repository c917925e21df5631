// What the service keeps of a recording in memory.

#ifndef TRACERD_DAEMON_OUTPUT_PACKET_STORE_H_
#define TRACERD_DAEMON_OUTPUT_PACKET_STORE_H_

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "config/settings.h"
#include "protos/loss_tally.h"
#include "transport/shared_ring.h"

namespace tracerd {

// Whole packets as in a file. Snapshots share them with the buffer that goes on.
using SharedPackets = std::shared_ptr<const std::string>;

// What a reader needs before any data: formats, symbols, clocks and names.
class TraceState {
 public:
  void Apply(const Record& record);
  std::vector<SharedPackets> Packets() const;

 private:
  std::vector<SharedPackets> permanent_;
  std::map<std::pair<RecordKind, uint32_t>, SharedPackets> keyed_;
};

// One of the config's buffers. State that ages out of it is folded into its prelude, so what
// remains can always be read.
class TraceBuffer {
 public:
  struct Entry {
    RecordHeader header;
    SharedPackets packet;
  };

  explicit TraceBuffer(const BufferSettings& settings) : settings_(settings) {}

  void Add(const Record& record);
  // Empties it. What was lost stays counted.
  void Clear();

  const TraceState& prelude() const { return prelude_; }
  const std::deque<Entry>& entries() const { return entries_; }
  uint64_t size() const { return size_; }
  void AddLossesTo(LossTally* tally) const;

 private:
  void Drop(const Record& record);

  BufferSettings settings_;
  TraceState prelude_;
  std::deque<Entry> entries_;
  uint64_t size_ = 0;
  bool has_filled_ = false;
  LossCount lost_;
};

}  // namespace tracerd

#endif  // TRACERD_DAEMON_OUTPUT_PACKET_STORE_H_
