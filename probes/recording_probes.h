#ifndef TRACERD_PROBES_RECORDING_PROBES_H_
#define TRACERD_PROBES_RECORDING_PROBES_H_

#include <deque>
#include <functional>
#include <memory>
#include <set>
#include <string>

#include "probes/source_list.h"

namespace tracerd {

// Takes the data sources of one recording through their calls, and knows none of them by name.
// Requests return at once. They are carried out in order, and answered through the hooks.
class RecordingProbes : private ServiceLink {
 public:
  // A source that takes longer is passed over, and that is counted as a loss.
  static constexpr uint64_t kDefaultDeadlineMs = 6000;

  // Neither may destroy the recording.
  struct Hooks {
    std::function<void(control::ProbesReply)> send;
    // It has stopped, or could not start. Nothing is sent after this.
    std::function<void(const Status&)> on_end;
  };

  RecordingProbes(EventLoop* loop, RecordingSettings settings, PacketSink sink, Hooks hooks,
                  uint64_t deadline_ms = kDefaultDeadlineMs);
  ~RecordingProbes() override;

  void Start(const SourceList& sources);
  void Flush();
  void Stop();

 private:
  struct Slot {
    // Null if the recording does not have this source.
    std::unique_ptr<DataSource> source;
    // It has missed a deadline, and not answered since.
    bool is_late = false;
  };
  using Call = std::function<void(DataSource*, const DataSource::Done&)>;

  void Remark(const control::Setup& remarks) override;
  void Fire(const std::string& trigger) override;
  void ReportLosses() override;
  void OnExhausted() override;

  static Call CallOf(void (DataSource::*method)(const Callback&));
  void QueuePrepare(SourceList::Factory make, Slot* slot);
  void QueueForEach(const Call& call);
  void Ask(Slot* slot, const Call& call);
  void TellAll(void (DataSource::*method)());
  bool is_of_one_moment() const { return settings_.memory && settings_.memory->is_once; }
  void RunSteps();
  DataSource::Done Await(Slot* slot);
  void OnDeadline();
  void CountTooSlow();
  void CheckForData();
  void AnnounceStart();
  void SendFired();
  void Send(control::ProbesReply reply);
  void End(const Status& status);

  const Hooks hooks_;
  const uint64_t deadline_ms_;
  const RecordingSettings settings_;
  PacketSink sink_;
  Lull lull_;
  const SourceContext context_;
  // What the user is told when the recording has started.
  control::Setup setup_;
  // One for each factory.
  std::deque<Slot> slots_;
  std::deque<Callback> steps_;
  // The source that the next step waits for.
  Slot* awaited_ = nullptr;
  bool is_running_steps_ = false;
  bool has_started_ = false;
  bool has_ended_ = false;
  // Triggers wait until the service knows of the start.
  std::set<std::string> fired_;
  Watch deadline_;
  Watch stop_patience_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_RECORDING_PROBES_H_
