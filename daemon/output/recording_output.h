#ifndef TRACERD_DAEMON_OUTPUT_RECORDING_OUTPUT_H_
#define TRACERD_DAEMON_OUTPUT_RECORDING_OUTPUT_H_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "daemon/output/trace_writer.h"

namespace tracerd {

// Takes one recording's packets to its buffers and files.
class RecordingOutput {
 public:
  // Gives the trace file or, with rotation, the next segment.
  using OpenFile = std::function<std::shared_ptr<TraceWriter>()>;

  // With `allows_snapshots`, a recording that streams fills its buffers too.
  RecordingOutput(EventLoop* loop, const RecordingSettings& settings, std::string_view config,
                  bool allows_snapshots, OpenFile open_file);

  // Once the probes have started, and before any packet.
  void Begin();
  // The packet must last until EndBatch.
  void Accept(const Record& record);
  void EndBatch();
  void AcceptOwn(const WireWriter& fields);
  void CountLoss(uint32_t cause, uint32_t cpu, LossCount count);

  // Writes the buffers as a trace of their own, and closes it.
  void Snapshot(TraceWriter* file) const;
  void DiscardBuffers();
  void End();

  // The trace has reached max_file_size_bytes.
  bool is_full() const { return is_full_; }
  bool has_buffers() const { return fills_buffers_; }
  uint64_t events() const { return events_; }
  uint64_t bytes() const;
  LossTally Losses() const;

 private:
  void StartFile();
  void EndFile();
  void Stream(const Record& record, const SharedPackets& owner);
  void EmptyBuffers();
  void OnWritePeriod();

  const RecordingSettings& settings_;
  const OpenFile open_file_;
  // Packets go to the file without a stay in the buffers.
  const bool is_direct_;
  const bool fills_buffers_;
  // Null if the config is not to be written.
  SharedPackets config_packet_;
  std::vector<TraceBuffer> buffers_;
  // What the next segment starts with.
  TraceState state_;
  std::shared_ptr<TraceWriter> file_;
  // Earlier segments, until they are written out.
  std::vector<std::shared_ptr<TraceWriter>> closing_;
  uint64_t data_in_file_ = 0;
  uint64_t bytes_in_earlier_files_ = 0;
  uint64_t events_ = 0;
  LossTally losses_;
  SharedPackets written_losses_;
  bool is_full_ = false;
  Watch write_timer_;
  Watch rotation_timer_;
};

}  // namespace tracerd

#endif  // TRACERD_DAEMON_OUTPUT_RECORDING_OUTPUT_H_
