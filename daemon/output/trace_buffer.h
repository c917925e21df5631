#ifndef TRACERD_DAEMON_OUTPUT_TRACE_BUFFER_H_
#define TRACERD_DAEMON_OUTPUT_TRACE_BUFFER_H_

#include <cstdint>
#include <deque>
#include <vector>

#include "config/settings.h"
#include "daemon/output/trace_state.h"
#include "protos/loss_tally.h"

namespace tracerd {

// One of the config's buffers. It holds data only: TraceState has what is needed to read that.
//
// A recording with a long write period copies the buffer to its file now and then. What is written
// may stay for snapshots, so the buffer has two views: all that it holds, and what the file lacks.
// For example, with the data at positions 3 to 9 held, and 3 to 6 of it written:
//
//   held().stretch       first = 3                        what a snapshot gets
//   unwritten().stretch  first = 7, first_unwritten = 7   what the next write gets
//
// `first_unwritten` keeps the state that the file has from being written again.
class TraceBuffer {
 public:
  struct View {
    Stretch stretch;
    // A full buffer has nothing complete after this.
    uint64_t end_time = UINT64_MAX;
    LossTally losses;
  };

  explicit TraceBuffer(const BufferSettings& settings) : settings_(settings) {}

  void Add(Position position, const Record& record);
  // For state that is kept on behalf of this buffer's data.
  void SetAside(Position position, size_t bytes);
  // All before `next`, which goes up to `time`, is in the file.
  void MarkWritten(Position next, uint64_t time);
  // Frees what is in the file.
  void DropWritten();

  const View& held() const { return held_; }
  const View& unwritten() const { return unwritten_; }
  void AppendData(const Stretch& stretch, std::vector<StoredRecord>* out) const;
  uint64_t room() const { return settings_.size - size_; }
  uint64_t unwritten_size() const { return unwritten_size_; }

 private:
  bool is_closed() const { return held_.stretch.closed_at != kNoPosition; }
  bool IsOldestWritten() const;
  void Store(StoredRecord entry);
  void Refuse(const StoredRecord& entry);
  void DropOldest();

  BufferSettings settings_;
  // Room that is set aside has no packet.
  std::deque<StoredRecord> entries_;
  uint64_t size_ = 0;
  uint64_t unwritten_size_ = 0;
  View held_;
  View unwritten_;
};

}  // namespace tracerd

#endif  // TRACERD_DAEMON_OUTPUT_TRACE_BUFFER_H_
