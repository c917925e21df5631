// Takes one recording's records to its state, its buffers and its files.
//
// A recording that streams with a short write period is *direct*: each record goes to the file as
// it comes, and the buffers fill only if snapshots may be taken. Any other keeps its data in the
// buffers, and writes them out each period or at the end.

#ifndef TRACERD_DAEMON_OUTPUT_RECORDING_OUTPUT_H_
#define TRACERD_DAEMON_OUTPUT_RECORDING_OUTPUT_H_

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "daemon/output/file_series.h"
#include "daemon/output/heap_reserve.h"
#include "daemon/output/record_destination.h"
#include "daemon/output/trace_buffer.h"
#include "daemon/output/trace_state.h"

namespace tracerd {

class RecordingOutput final : public RecordDestination {
 public:
  struct Hooks {
    // Gives the trace file or, with rotation, the next one.
    std::function<std::shared_ptr<TraceWriter>()> open_file;
    // Calls back when the probes have described the present and handed over all that has happened.
    // That is the moment at which a file can end complete, and the next begin up to date.
    std::function<void(Callback)> catch_up;
  };

  // `settings` must outlive it.
  RecordingOutput(EventLoop* loop, const RecordingSettings& settings, std::string_view config,
                  bool allows_snapshots, Hooks hooks);

  // Once the probes have started, with what they have sent until then.
  void Begin(const std::vector<Record>& first_records);
  void Accept(const Record& record) override;
  void EndBatch() override;
  // `fields` are those of a packet of the service's own. It does not move the file's bounds.
  void AcceptOwn(const WireWriter& fields);
  void AcceptOwnState(const WireWriter& fields) override;
  void CountLoss(uint32_t cause, uint32_t cpu, LossCount count) override;
  void OnProbesReplaced() override;

  // Writes the buffers as a trace of their own, and closes it.
  void Snapshot(TraceWriter* file);
  // A flight recorder takes back the memory that it keeps for saving the next one.
  void OnSnapshotsWritten();
  // Forgets all that is not in a file yet.
  void Discard();
  void End();

  // The trace has reached max_file_size_bytes.
  bool is_full() const { return files_.is_full(); }
  bool has_buffers() const { return fills_buffers_; }
  uint64_t events() const override;
  uint64_t bytes() const override;
  LossTally Losses() const override { return files_.Losses(); }

 private:
  void Keep(Position position, const Record& record);
  std::vector<StoredRecord> Gather(const std::vector<Stretch>& stretches) const;
  void Write(Position position, const Record& record, const SharedPackets& owner);
  void WriteBuffers();
  void StartFileAt(Position position);
  void RotateWhenCaughtUp(Callback after_rotation);
  void RotateIfNearlyFull();
  void RestartRotationTimer();
  LossTally UpstreamLosses() const;
  uint64_t RoomInBuffers() const;
  void GrowReserves();
  const TraceBuffer& main_buffer() const { return buffers_[settings_.MainBuffer()]; }

  const RecordingSettings& settings_;
  const std::function<void(Callback)> catch_up_;
  const bool is_direct_;
  const bool allows_snapshots_;
  const bool fills_buffers_;
  const SharedPackets config_packet_;
  TraceState state_;
  std::vector<TraceBuffer> buffers_;
  HeapReserve for_buffers_;
  HeapReserve for_saving_;
  FileSeries files_;
  Position next_position_ = 0;
  // The latest time that any record has told of.
  uint64_t time_ = 0;
  uint64_t events_ = 0;
  // What never reached the service.
  LossTally probes_losses_;
  bool has_begun_ = false;
  bool is_catching_up_ = false;
  Watch catch_up_pause_;
  Watch write_timer_;
  Watch rotation_timer_;
  Watch reserve_timer_;
};

}  // namespace tracerd

#endif  // TRACERD_DAEMON_OUTPUT_RECORDING_OUTPUT_H_
