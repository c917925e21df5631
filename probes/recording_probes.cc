#include "probes/recording_probes.h"

#include <sched.h>

#include "base/clock.h"
#include "probes/ftrace/record_conditions.h"
#include "probes/procfs/proc_files.h"
#include "probes/procfs/system_info.h"
#include "protos/field_numbers.h"
#include "protos/trace_format.h"

namespace tracerd {
namespace {

Status NothingEnabled(const std::vector<UnavailableEvent>& unavailable) {
  std::string message = "no event could be enabled";
  for (const UnavailableEvent& event : unavailable)
    message += fmt::format("\n  {}: {}", event.name, event.reason);
  return Status(message);
}

int32_t IntegerOr(const FieldFormat* field, std::string_view record, int32_t otherwise) {
  return field == nullptr ? otherwise
                          : static_cast<int32_t>(FieldInteger(*field, record).value_or(0));
}

std::string_view StringOf(const FieldFormat* field, std::string_view record) {
  return field == nullptr ? "" : FieldBytes(*field, record);
}

}  // namespace

RecordingProbes::RecordingProbes(EventLoop* loop, RecordingSettings settings, SharedRing ring,
                                 uint32_t sequence_id, SendReply send)
    : loop_(loop),
      settings_(std::move(settings)),
      send_(std::move(send)),
      sink_(std::move(ring), sequence_id, settings_.ftrace ? settings_.ftrace->buffer : 0),
      clock_timer_(Watch::Timer(loop,
                                [this] {
                                  sink_.WriteState(ClockSnapshotPacket(), kClockState);
                                  sink_.Publish();
                                })),
      replay_timer_(Watch::Timer(loop, [this] { ReplaySome(); })) {}

Result<control::Setup> RecordingProbes::Start(RingHub* hub, bool has_atrace) {
  control::Setup setup;
  is_replay_ = hub != nullptr && !hub->tracefs().is_live();
  setup.set_is_replay(is_replay_);
  if (is_replay_) sink_.WaitWithoutLimit();
  DescribeSystem(is_replay_ ? &hub->tracefs() : nullptr);
  if (settings_.processes && !is_replay_) {
    // Beside kernel events, a namespace's own numbers would name the wrong tasks.
    const bool reads_proc = hub == nullptr || ProcHasKernelIds();
    if (!reads_proc)
      setup.add_note(
          "this is a PID namespace, so only tasks that start during the recording get names");
    names_.emplace(loop_, &sink_, *settings_.processes, reads_proc);
    if (reads_proc && settings_.processes->poll_period_ms != 0)
      processes_.emplace(loop_, &sink_, *settings_.processes);
  }
  if (settings_.system_counters && !is_replay_)
    counters_.emplace(loop_, &sink_, *settings_.system_counters);
  if (hub != nullptr) RETURN_IF_ERROR(StartKernelEvents(hub, has_atrace, &setup));
  if (hub == nullptr && !names_ && !counters_)
    return Error("the config has no data source that tracerd offers");
  // Before the start is announced: a command that is let go then may be gone in a moment.
  if (names_ && settings_.processes->scan_at_start) names_->Scan();
  return setup;
}

void RecordingProbes::DescribeSystem(const Tracefs* snapshot) {
  WireWriter first;
  first.Integer(fields::TracePacket::kSequenceFlags,
                fields::TracePacket::SequenceFlags::kSeqIncrementalStateCleared);
  first.Integer(fields::TracePacket::kFirstPacketOnSequence, true);
  sink_.WriteState(first);
  if (settings_.writes_system_info)
    sink_.WriteState(SystemInfoPacket(
        is_replay_ ? snapshot->Read("uname").value_or("") : DescribeKernel(), !is_replay_));
  if (is_replay_) return;
  if (settings_.clock_period_ms != 0) {
    sink_.WriteState(ClockSnapshotPacket(), kClockState);
    clock_timer_.StartEvery(settings_.clock_period_ms);
  }
  if (!settings_.writes_service_events) return;
  WireWriter started;
  started.Integer(fields::TracePacket::kTimestamp, BootNanos());
  started.Message(fields::TracePacket::kServiceEvent,
                  [&] { started.Integer(fields::TracingServiceEvent::kTracingStarted, true); });
  // Perfetto drops the events from before the last such packet.
  if (sink_.sequence_id() == kFirstProbesSequence) sink_.WriteState(started);
}

Status RecordingProbes::StartKernelEvents(RingHub* hub, bool has_atrace, control::Setup* setup) {
  const UniqueFd set_up_lock = is_replay_ ? UniqueFd() : hub->muxer().BeginSetUp();
  ASSIGN_OR_RETURN(ftrace_, FtraceSource::Open(hub, &sink_, settings_, has_atrace));
  if (ftrace_->selection().wants_dmabufs && !is_replay_) {
    dmabufs_.emplace(loop_, ftrace_.get(), &sink_);
    if (!dmabufs_->note().empty()) setup->add_note(dmabufs_->note());
  }
  const std::vector<UnavailableEvent>& unavailable = ftrace_->selection().unavailable;
  // Configs name linux.ftrace with no events at all, beside the sources that they mean.
  const bool asked_for_none = unavailable.empty() && (names_ || counters_);
  if (ftrace_->recorded().empty() && !asked_for_none) return NothingEnabled(unavailable);
  setup->set_enabled_events(ftrace_->recorded().size());
  for (const UnavailableEvent& event : unavailable) {
    control::Setup::Unavailable* entry = setup->add_unavailable();
    entry->set_name(event.name);
    entry->set_reason(event.reason);
  }
  if (names_ && settings_.processes->follow_new_tasks) FollowTasks();
  FilterMarkers();
  RETURN_IF_ERROR(ArmTriggers());
  ftrace_->AfterEachDrain([this](uint64_t) { AfterDrain(); });
  return ftrace_->Start();
}

void RecordingProbes::FollowTasks() {
  if (const Result<EventFormat> format = ftrace_->Listen({"task", "task_newtask"}); format.ok()) {
    ftrace_->Observe(
        format->id, [this, format = *format](uint32_t, uint64_t time, std::string_view record) {
          const auto integer = [&](const char* name) {
            return IntegerOr(format.FindField(name), record, 0);
          };
          names_->OnNewTask(ftrace_->ToBootTime(time), integer("common_pid"), integer("pid"),
                            (integer("clone_flags") & CLONE_THREAD) != 0,
                            StringOf(format.FindField("comm"), record));
          return true;
        });
  }
  if (const Result<EventFormat> format = ftrace_->Listen({"task", "task_rename"}); format.ok()) {
    ftrace_->Observe(
        format->id, [this, format = *format](uint32_t, uint64_t time, std::string_view record) {
          // Linux 6.14 dropped the pid for some releases.
          const int32_t tid = IntegerOr(format.FindField("pid"), record,
                                        IntegerOr(format.FindField("common_pid"), record, 0));
          names_->OnRename(ftrace_->ToBootTime(time), tid,
                           StringOf(format.FindField("newcomm"), record));
          return true;
        });
  }
}

void RecordingProbes::FilterMarkers() {
  const auto marker = ftrace_->recorded().find(kMarkerEvent);
  if (marker == ftrace_->recorded().end() || settings_.ftrace->marker_rules.empty()) return;
  const EventFormat& format = marker->second->format;
  ftrace_->Observe(format.id, [this, text = format.FindField("buf")](uint32_t, uint64_t,
                                                                     std::string_view record) {
    return IsMarkerAllowed(settings_.ftrace->marker_rules, StringOf(text, record));
  });
}

Status RecordingProbes::ArmTriggers() {
  size_t armed = 0;
  for (const TriggerSettings& trigger : settings_.triggers) {
    if (trigger.kernel_event.empty()) ++armed;
    for (const auto& [event, plan] : ftrace_->recorded()) {
      if (!(event == kThrottledRssEvent && kRssEvent.Matches(trigger.kernel_event)) &&
          !event.Matches(trigger.kernel_event))
        continue;
      ASSIGN_OR_RETURN(const RecordTest test, CompileCondition(trigger.condition, plan->format));
      ftrace_->Observe(plan->format.id, [this, test, &name = trigger.name](
                                            uint32_t, uint64_t, std::string_view record) {
        if (test(record)) fired_.insert(name);
        return true;
      });
      ++armed;
    }
  }
  if (armed != 0 || settings_.triggers.empty()) return {};
  return Error("no trigger can fire: {} is not available on this kernel",
               settings_.triggers[0].kernel_event);
}

void RecordingProbes::AfterDrain() {
  if (names_) names_->WriteNoted();
  for (const std::string& name : std::exchange(fired_, {})) {
    control::ProbesReply reply;
    reply.set_triggered(name);
    Reply(reply);
  }
  if (!sink_.losses().empty()) Reply({});
}

void RecordingProbes::ReadInitialState() {
  if (is_replay_) return replay_timer_.StartOnce(0);

  Poll();
}

void RecordingProbes::Poll() {
  if (dmabufs_) dmabufs_->TakeInventory();
  if (processes_) processes_->Poll();
  if (counters_) counters_->Poll();
  sink_.Publish();
}

void RecordingProbes::ReplaySome() {
  if (ftrace_->Drain() != 0) return replay_timer_.StartOnce(0);
  control::ProbesReply reply;
  reply.set_exhausted(true);
  Reply(reply);
}

void RecordingProbes::Flush() {
  if (ftrace_) ftrace_->Flush();
  Poll();
}

void RecordingProbes::Stop() {
  Poll();
  if (ftrace_) ftrace_->Stop();
  sink_.Publish();
}

void RecordingProbes::Reply(control::ProbesReply reply) {
  for (const auto& [key, count] : std::exchange(sink_.losses(), {})) {
    control::Loss* loss = reply.add_loss();
    loss->set_cause(key.first);
    loss->set_cpu(key.second);
    loss->set_events(count.events);
    loss->set_gaps(count.gaps);
  }
  send_(std::move(reply));
}

}  // namespace tracerd
