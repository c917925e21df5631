// The one owner of a recording's state: formats, symbols, clocks, names and the latest sizes.
//
// Data can be read only with the state that held at its time. But a file may begin anywhere: a ring
// wraps, a series rotates, a snapshot is taken. So state is kept apart from the data, and every
// file asks here for what its stretch of data needs.
//
// Records are numbered as they arrive, and that number is their *position*. A piece of state holds
// from its own position to that of the record that replaces or forgets it. For example:
//
//   position  1           2     3           4     5         6
//   record    name 7: sh  data  name 7: ls  data  forget 7  data
//
// A ring that holds the data from 2 on needs both names. Once it has lost 2 it needs only "ls", and
// "sh" is dropped. A file that begins at 6 gets neither.

#ifndef TRACERD_DAEMON_OUTPUT_TRACE_STATE_H_
#define TRACERD_DAEMON_OUTPUT_TRACE_STATE_H_

#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <vector>

#include "daemon/output/service_packets.h"
#include "transport/record.h"

namespace tracerd {

using Position = uint64_t;
inline constexpr Position kNoPosition = UINT64_MAX;

struct StoredRecord {
  Position position = 0;
  RecordHeader header;
  SharedPackets packet;
};

// The stretch of one buffer's data that is to be written.
struct Stretch {
  // Earlier data is gone, or in another file.
  Position first = 0;
  // From when the data is complete. Zero if it is from the start of the recording.
  uint64_t start_time = 0;
  // From here on, a full buffer has refused all data.
  Position closed_at = kNoPosition;
  // Of the latest data.
  uint64_t last_time = 0;
  // The file has the state from before this already.
  Position first_unwritten = 0;
};

class TraceState {
 public:
  // Takes a record of state, a baseline or a forget. `buffered` is all that its buffer holds.
  // Returns how many bytes that buffer should count as its own, so that state which changes without
  // end pushes out the data that needs it, and then goes too.
  size_t Apply(Position position, const Record& record, const Stretch& buffered);
  // For when the probes process has been replaced: the next one describes everything anew.
  void ForgetKeyed(Position position);
  // The buffer has no data from before `first` any more.
  void DropUnneeded(uint8_t buffer, Position first);

  // What the data in the stretches needs, in the order of position. There is one for each buffer.
  std::vector<StoredRecord> Select(std::span<const Stretch> stretches) const;
  // How many pieces are kept, replaced ones included.
  size_t size() const { return pieces_.size(); }

 private:
  struct Piece {
    bool is_baseline() const { return header.kind == RecordKind::kBaseline; }

    RecordHeader header;
    SharedPackets packet;
    Position replaced_at = kNoPosition;
    // When a baseline was last seen to be true.
    uint64_t held_until = UINT64_MAX;
  };
  using Pieces = std::map<Position, Piece>;

  static bool IsNeeded(Position position, const Piece& piece, const Stretch& stretch);
  size_t Retire(Pieces::iterator piece, Position position, uint64_t held_until,
                const Stretch& buffered);

  Pieces pieces_;
  // The keyed pieces that hold now.
  std::map<StateKey, Pieces::iterator> current_;
  // By buffer, the pieces that only its data still needs, in the order that they were replaced in.
  std::map<uint8_t, std::deque<Pieces::iterator>> retired_;
};

}  // namespace tracerd

#endif  // TRACERD_DAEMON_OUTPUT_TRACE_STATE_H_
