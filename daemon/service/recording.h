#ifndef TRACERD_DAEMON_SERVICE_RECORDING_H_
#define TRACERD_DAEMON_SERVICE_RECORDING_H_

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "base/countdown.h"
#include "daemon/output/recording_output.h"
#include "daemon/output/ring_journal.h"
#include "daemon/service/connection.h"
#include "daemon/service/probes_link.h"
#include "daemon/service/trigger_gate.h"
#include "transport/shared_ring.h"

namespace tracerd {

// One config being carried out, from its start to its last file.
class Recording {
 public:
  // `owner` outlives it. `on_end` says that it will write no more, and must not destroy it.
  Recording(EventLoop* loop, ProbesLink* probes, Connection* owner, uint32_t id, std::string config,
            control::Origin origin, RecordingSettings settings, Callback on_end);

  void Begin();
  void Stop();
  void NoteCommandExit(int status);
  // Null if the recording has none of that name.
  const TriggerSettings* FindTrigger(const std::string& name) const;
  // False if the trigger is not this recording's, or is held back.
  bool Fire(const std::string& trigger);
  // Calls back when the buffers hold all that has happened, or with why they cannot be saved.
  void PrepareSnapshot(std::function<void(const Status&)> then);
  void WriteSnapshot(TraceWriter* file) { output_.Snapshot(file); }

  void OnProbesReply(const control::ProbesReply& reply);
  void OnProbesDeath(const std::string& how);

  control::RecordingState State(bool with_setup) const;
  const std::string& name() const { return name_; }
  const RecordingSettings& settings() const { return settings_; }
  Connection* owner() const { return owner_; }
  bool has_ended() const { return phase_ == Phase::kEnded; }

 private:
  enum class Phase { kWaiting, kStarting, kRecording, kStopping, kEnded };

  std::shared_ptr<TraceWriter> OpenTraceFile() const;
  // Calls back when the probes have described the present and handed over all that has happened.
  void CatchUp(Callback then);
  void CatchUpToRotate(Callback then);
  void StartProbes();
  void OnStarted(const control::Setup& setup);
  Status BeginOutput(const control::Setup& setup);
  void ReadRing();
  void OnProgressTimer();
  void OnProbesLate();
  void OnTriggerTimeout();
  void OnSnapshotDue(const std::string& trigger);
  void SaveTriggered(const std::string& trigger);
  void End(const Status& status);
  void Send(control::ProbesRequest request, const std::vector<int>& descriptors = {});
  void WriteServiceEvent(uint32_t field);
  void WriteSubject(const WireWriter& subject);
  void WriteTrigger(const TriggerSettings& trigger, uint64_t time);

  EventLoop* const loop_;
  ProbesLink* const probes_;
  Connection* const owner_;
  const uint32_t id_;
  const std::string config_;
  const control::Origin origin_;
  const RecordingSettings settings_;
  const std::string name_;
  const Callback on_end_;
  RecordingOutput output_;
  // A persistent recording has this in place of the output, which is then never begun.
  std::unique_ptr<RingJournal> journal_;
  RecordDestination* destination_ = &output_;
  Phase phase_ = Phase::kWaiting;
  bool has_begun_output_ = false;
  bool has_timed_out_ = false;
  control::Setup setup_;
  Status status_;
  uint64_t started_at_ = 0;
  uint64_t stopped_at_ = 0;
  uint32_t restarts_ = 0;
  std::optional<SharedRing> ring_;
  Watch doorbell_;
  // What comes before the probes report their start. It can be more than the ring holds.
  std::vector<Record> early_;
  std::deque<std::string> early_packets_;
  size_t early_size_ = 0;
  std::deque<Callback> after_flush_;
  TriggerGate gate_;
  // The start or stop trigger that has fired.
  const TriggerSettings* fired_ = nullptr;
  uint64_t start_trigger_time_ = 0;
  // By trigger, the snapshots that wait for their delay or their flush.
  std::map<std::string, Watch> due_snapshots_;
  Watch stop_timer_;
  Watch trigger_timeout_;
  Watch progress_timer_;
  // For the start and the stop, which wait for the kernel.
  Countdown probes_deadline_;
};

}  // namespace tracerd

#endif  // TRACERD_DAEMON_SERVICE_RECORDING_H_
