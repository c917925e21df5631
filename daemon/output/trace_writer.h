#ifndef TRACERD_DAEMON_OUTPUT_TRACE_WRITER_H_
#define TRACERD_DAEMON_OUTPUT_TRACE_WRITER_H_

#include <deque>
#include <functional>
#include <optional>

#include "base/event_loop.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "daemon/output/compressor.h"
#include "daemon/output/service_packets.h"

namespace tracerd {

// One trace file. It takes packets before it has a descriptor, never blocks on a pipe, works in
// short turns of the loop, and after a failure leaves a file of whole packets.
class TraceWriter {
 public:
  // Called once, after Close or on a failure. It must not destroy the writer.
  using OnDone = std::function<void(const Status&)>;

  TraceWriter(EventLoop* loop, const OutputSettings& settings, OnDone on_done);
  ~TraceWriter();

  void Attach(UniqueFd file);
  bool is_attached() const { return file_.valid(); }
  void Fail(const Status& error);

  void Append(SharedPackets packets);
  // The bytes must last until the next Write.
  void AppendBorrowed(std::string_view packets);
  // Writes what is ready. Packets that wait for a full batch to compress are not.
  void Write();
  // Makes them ready too.
  void Flush();
  void Close();

  // Whether the file stays within `limit` with that many more bytes.
  bool Fits(uint64_t bytes, uint64_t limit);
  uint64_t written() const { return written_; }
  // With the part of a packet that a pipe has taken.
  uint64_t taken() const { return written_ + partly_written_; }
  uint64_t backlog() const { return queued_bytes_; }
  // It has bytes for a file that has not come, or does not take them.
  bool is_blocked() const { return !ready_.empty(); }
  bool is_done() const { return is_done_; }

 private:
  struct Piece {
    std::string_view bytes;
    // Null while borrowed.
    SharedPackets owner;
  };

  void Enqueue(Piece piece);
  void MakeReady(Piece piece);
  void FillBatch();
  void CompressBatch();
  void WriteReady();
  void Finish(const Status& status);

  EventLoop* const loop_;
  const OnDone on_done_;
  std::optional<Compressor> compressor_;
  UniqueFd file_;
  int original_flags_ = 0;
  // It comes before `to_compress_`, and the count is of both.
  std::string batch_;
  std::deque<Piece> to_compress_;
  uint64_t bytes_to_compress_ = 0;
  std::deque<Piece> ready_;
  // Of the first ready piece.
  size_t partly_written_ = 0;
  // To compress, and ready.
  uint64_t queued_bytes_ = 0;
  uint64_t written_ = 0;
  uint64_t since_marker_ = 0;
  bool is_flushing_ = false;
  bool is_closing_ = false;
  bool is_done_ = false;
  Watch next_turn_;
  Watch writable_;
};

}  // namespace tracerd

#endif  // TRACERD_DAEMON_OUTPUT_TRACE_WRITER_H_
