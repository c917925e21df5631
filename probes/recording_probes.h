#ifndef TRACERD_PROBES_RECORDING_PROBES_H_
#define TRACERD_PROBES_RECORDING_PROBES_H_

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "probes/dmabuf/dmabuf_tracker.h"
#include "probes/ftrace/ftrace_source.h"
#include "probes/procfs/process_poller.h"
#include "probes/procfs/system_counters.h"
#include "probes/procfs/task_names.h"
#include "protos/control.pb.h"

namespace tracerd {

// All data sources of one recording.
class RecordingProbes {
 public:
  // It fills in the recording's number.
  using SendReply = std::function<void(control::ProbesReply)>;

  RecordingProbes(EventLoop* loop, RecordingSettings settings, SharedRing ring,
                  uint32_t sequence_id, SendReply send);

  // `hub` is null if no kernel event is wanted. When it returns, the kernel is recording.
  Result<control::Setup> Start(RingHub* hub, bool has_atrace);
  // The slow part of starting, which need not hold up the user.
  void ReadInitialState();

  void Flush();
  void Stop();

  // Sends it with the losses since the last reply.
  void Reply(control::ProbesReply reply);

  const RecordingSettings& settings() const { return settings_; }

 private:
  void DescribeSystem(const Tracefs* snapshot);
  Status StartKernelEvents(RingHub* hub, bool has_atrace, control::Setup* setup);
  void FollowTasks();
  void FilterMarkers();
  Status ArmTriggers();
  void AfterDrain();
  void Poll();
  void ReplaySome();

  EventLoop* const loop_;
  const RecordingSettings settings_;
  const SendReply send_;
  PacketSink sink_;
  bool is_replay_ = false;
  std::unique_ptr<FtraceSource> ftrace_;
  std::optional<DmaBufTracker> dmabufs_;
  std::optional<TaskNames> names_;
  std::optional<ProcessPoller> processes_;
  std::optional<SystemCounters> counters_;
  std::set<std::string> fired_;
  Watch clock_timer_;
  Watch replay_timer_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_RECORDING_PROBES_H_
