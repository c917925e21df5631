#include "daemon/service/recording.h"

#include <algorithm>

#include "base/clock.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

using NeedOutput = control::Reply::NeedOutput;

constexpr uint64_t kProgressPeriodMs = 1000;
constexpr uint32_t kSecondsToStart = 120;
constexpr uint32_t kSecondsToStop = 60;
constexpr uint32_t kMaxFailedStarts = 3;
// Each keeps a buffer's worth of memory until its client takes it.
constexpr size_t kMaxUnwrittenSnapshots = 4;
constexpr size_t kMaxEarlySize = 16 << 20;

}  // namespace

Recording::Recording(EventLoop* loop, ProbesLink* probes, Connection* owner, uint32_t id,
                     std::string config, control::Origin origin, RecordingSettings settings,
                     Callback on_end)
    : loop_(loop),
      probes_(probes),
      owner_(owner),
      id_(id),
      config_(std::move(config)),
      origin_(std::move(origin)),
      settings_(std::move(settings)),
      name_(settings_.name.empty() ? fmt::format("#{}", id) : settings_.name),
      on_end_(std::move(on_end)),
      output_(loop, settings_, config_,
              !settings_.name.empty() || settings_.trigger_mode == TriggerMode::kSnapshot,
              {.open_file = [this] { return OpenTraceFile(); },
               .catch_up = [this](Callback then) { CatchUpToRotate(std::move(then)); }}),
      stop_timer_(Watch::Timer(loop, [this] { Stop(); })),
      trigger_timeout_(Watch::Timer(loop, [this] { OnTriggerTimeout(); })),
      progress_timer_(Watch::Timer(loop, [this] { OnProgressTimer(); })),
      probes_deadline_(loop, [this] { OnProbesLate(); }) {}

void Recording::OnProgressTimer() {
  if (output_.is_full()) Stop();
  const size_t trace_files = settings_.trigger_mode == TriggerMode::kSnapshot ? 0 : 1;
  if (owner_->open_files() == trace_files) output_.OnSnapshotsWritten();
  control::Reply reply;
  *reply.mutable_progress() = State(false);
  *reply.mutable_progress()->mutable_setup()->mutable_warning() = setup_.warning();
  if (!owner_->has_backlog()) owner_->Send(reply);
}

void Recording::OnProbesLate() {
  const bool is_stopping = phase_ == Phase::kStopping;
  const std::string how =
      fmt::format("did not {} the recording within {} s", is_stopping ? "end" : "start",
                  is_stopping ? kSecondsToStop : kSecondsToStart);
  probes_->Replace(how);
  if (!has_begun_output_) End(Error("the probes process {}", how));
}

void Recording::Begin() {
  if (settings_.trigger_timeout_ms != 0) trigger_timeout_.StartOnce(settings_.trigger_timeout_ms);
  if (settings_.trigger_mode != TriggerMode::kStart) return StartProbes();
  control::Reply reply;
  *reply.mutable_progress() = State(false);
  owner_->Send(reply);
}

std::shared_ptr<TraceWriter> Recording::OpenTraceFile() const {
  return owner_->OpenFile(settings_.output.rotates() ? NeedOutput::SEGMENT : NeedOutput::TRACE,
                          settings_.output);
}

void Recording::CatchUp(Callback then) {
  after_flush_.push_back(std::move(then));
  control::ProbesRequest request;
  request.set_flush(true);
  Send(request);
}

void Recording::CatchUpToRotate(Callback then) {
  // A recording that is ending needs no further file.
  if (phase_ != Phase::kRecording) return;
  CatchUp([this, then = std::move(then)] {
    if (phase_ == Phase::kRecording) then();
  });
}

void Recording::Send(control::ProbesRequest request, const std::vector<int>& descriptors) {
  request.set_recording(id_);
  probes_->Send(request, descriptors);
}

void Recording::StartProbes() {
  if (phase_ == Phase::kWaiting) phase_ = Phase::kStarting;
  const auto start = [&]() -> Status {
    ASSIGN_OR_RETURN(const UniqueFd memory, SharedRing::CreateMemory());
    ASSIGN_OR_RETURN(SocketPair bell, MakeSocketPair());
    doorbell_ = {};
    ASSIGN_OR_RETURN(ring_, SharedRing::Map(memory.get(), std::move(bell.near)));
    doorbell_ = Watch::Readable(loop_, ring_->doorbell(), [this] {
      if (!ring_->ClearDoorbell()) doorbell_.Stop();
      ReadRing();
    });
    doorbell_.Start();
    control::ProbesRequest request;
    request.mutable_start()->set_config(config_);
    request.mutable_start()->set_restarts(restarts_);
    *request.mutable_start()->mutable_origin() = origin_;
    probes_deadline_.Start(kSecondsToStart);
    Send(request, {memory.get(), bell.far.get()});
    return {};
  };
  if (const Status started = start(); !started.ok()) End(started);
}

void Recording::OnProbesReply(const control::ProbesReply& reply) {
  if (has_ended()) return;
  for (const control::Loss& loss : reply.loss())
    destination_->CountLoss(loss.cause(), loss.cpu(), {loss.events(), loss.gaps()});
  ReadRing();
  if (reply.has_started() && phase_ != Phase::kStopping) probes_deadline_.Stop();
  if (reply.has_started() && !has_begun_output_) {
    OnStarted(reply.started());
    ReadRing();
  }
  if (reply.has_started() && journal_) journal_->WriteCheckpoint();
  if (reply.has_remarks()) setup_.MergeFrom(reply.remarks());
  if (reply.has_failed()) End(Status(reply.failed()));
  if (reply.has_stopped()) End({});
  if (reply.has_exhausted()) Stop();
  if (reply.has_triggered()) Fire(reply.triggered());
  if (reply.has_flushed() && !after_flush_.empty()) {
    const Callback then = std::move(after_flush_.front());
    after_flush_.pop_front();
    then();
  }
}

Status Recording::BeginOutput(const control::Setup& setup) {
  if (!settings_.is_persistent()) {
    output_.Begin(early_);
    return {};
  }
  ASSIGN_OR_RETURN(journal_, RingJournal::Open(loop_, setup.persistent_ring(),
                                               settings_.writes_config ? config_ : ""));
  destination_ = journal_.get();
  for (const Record& record : early_) journal_->Accept(record);
  return {};
}

void Recording::OnStarted(const control::Setup& setup) {
  setup_ = setup;
  started_at_ = BootNanos();
  has_begun_output_ = true;
  if (phase_ == Phase::kStarting) phase_ = Phase::kRecording;
  if (const Status begun = BeginOutput(setup); !begun.ok()) {
    has_begun_output_ = false;
    Stop();
    return End(begun);
  }
  early_ = {};
  early_packets_.clear();
  WireWriter command;
  for (const std::string& word : origin_.command()) command.Bytes(fields::Subject::kCommand, word);
  WriteSubject(command);
  if (fired_ != nullptr) WriteTrigger(*fired_, start_trigger_time_);
  if (fired_ != nullptr || (settings_.duration_ms != 0 && !setup.is_replay()))
    stop_timer_.StartOnce(fired_ != nullptr ? fired_->delay_ms : settings_.duration_ms);
  progress_timer_.StartInStep(kProgressPeriodMs);
  control::Reply reply;
  *reply.mutable_started() = State(true);
  owner_->Send(reply);
}

void Recording::ReadRing() {
  // Past the limit, the ring fills up, and the probes drop and count.
  if (!ring_ || (!has_begun_output_ && early_size_ > kMaxEarlySize)) return;
  size_t size = 0;
  for (std::optional<Record> record; size < SharedRing::kCapacity && (record = ring_->Next());
       size += record->packet.size()) {
    if (has_begun_output_) {
      destination_->Accept(*record);
    } else {
      early_.push_back({record->header, early_packets_.emplace_back(record->packet)});
      early_size_ += record->packet.size();
    }
  }
  if (has_begun_output_) destination_->EndBatch();
  ring_->Release();
  if (output_.is_full()) Stop();
}

void Recording::OnProbesDeath(const std::string& how) {
  if (phase_ == Phase::kWaiting || has_ended()) return;
  ReadRing();
  if (setup_.is_replay() || (!has_begun_output_ && restarts_ + 1 >= kMaxFailedStarts))
    return End(Error("the probes process {}", how));
  if (has_begun_output_) destination_->OnProbesReplaced();
  if (phase_ == Phase::kStopping)
    return End(has_begun_output_ ? Status() : Error("the probes process {}", how));
  for (const Callback& then : std::exchange(after_flush_, {})) then();
  ++restarts_;
  StartProbes();
}

void Recording::Stop() {
  if (phase_ == Phase::kWaiting) return End({});
  if (phase_ >= Phase::kStopping) return;
  phase_ = Phase::kStopping;
  stopped_at_ = BootNanos();
  control::ProbesRequest request;
  request.set_stop(true);
  probes_deadline_.Start(kSecondsToStop);
  Send(request);
}

void Recording::NoteCommandExit(int status) {
  if (!has_begun_output_ || has_ended()) return;
  WireWriter exit;
  exit.Integer(fields::Subject::kCommandExitStatus, status);
  WriteSubject(exit);
}

void Recording::WriteSubject(const WireWriter& subject) {
  if (subject.empty()) return;
  WireWriter out;
  out.Message(fields::TracePacket::kTracerd,
              [&] { out.Bytes(fields::TracerdPacket::kSubject, subject.bytes()); });
  destination_->AcceptOwnState(out);
}

void Recording::OnTriggerTimeout() {
  has_timed_out_ = settings_.trigger_mode != TriggerMode::kSnapshot;
  Stop();
}

const TriggerSettings* Recording::FindTrigger(const std::string& name) const {
  const auto found = std::ranges::find(settings_.triggers, name, &TriggerSettings::name);
  return found == settings_.triggers.end() ? nullptr : &*found;
}

bool Recording::Fire(const std::string& name) {
  const TriggerSettings* const trigger = FindTrigger(name);
  const bool is_snapshot = settings_.trigger_mode == TriggerMode::kSnapshot;
  const bool is_ready = settings_.trigger_mode == TriggerMode::kStart
                            ? phase_ == Phase::kWaiting
                            : has_begun_output_ && !has_ended();
  if (trigger == nullptr || !is_ready || fired_ != nullptr) return false;
  if (due_snapshots_.contains(name) ||
      (is_snapshot && owner_->open_files() > kMaxUnwrittenSnapshots))
    return false;
  if (!gate_.Admits(*trigger, BootNanos())) return false;

  if (has_begun_output_) WriteTrigger(*trigger, BootNanos());
  if (is_snapshot) {
    due_snapshots_[name] = Watch::Timer(loop_, [this, name] { OnSnapshotDue(name); });
    due_snapshots_[name].StartOnce(trigger->delay_ms);
    return true;
  }
  fired_ = trigger;
  has_timed_out_ = false;
  trigger_timeout_.Stop();
  if (phase_ == Phase::kWaiting) {
    start_trigger_time_ = BootNanos();
    StartProbes();
  } else {
    stop_timer_.StartOnce(trigger->delay_ms);
  }
  return true;
}

void Recording::OnSnapshotDue(const std::string& trigger) {
  // The ring goes on wrapping, and /proc is slowest just when memory runs out.
  constexpr uint64_t kPatienceMs = 300;
  const auto save_once = [this, trigger, is_saved = std::make_shared<bool>()] {
    if (!std::exchange(*is_saved, true)) SaveTriggered(trigger);
  };
  due_snapshots_[trigger] = Watch::Timer(loop_, save_once);
  due_snapshots_[trigger].StartOnce(kPatienceMs);
  PrepareSnapshot([save_once](const Status&) { save_once(); });
}

void Recording::SaveTriggered(const std::string& trigger) {
  output_.Snapshot(
      owner_->OpenFile(NeedOutput::TRIGGERED_SNAPSHOT, settings_.output, trigger).get());
  due_snapshots_.erase(trigger);
}

void Recording::PrepareSnapshot(std::function<void(const Status&)> then) {
  if (!has_begun_output_ || has_ended()) return then(Error("{} is not recording", name_));
  if (journal_)
    return then(
        Error("{} is persistent: its ring is read after a reboot, by `tracerd recover`", name_));
  if (!output_.has_buffers())
    return then(
        Error("{} streams to its file and keeps no buffer. Start it with --name or a "
              "unique_session_name to take snapshots",
              name_));
  CatchUp([then = std::move(then)] { then({}); });
}

void Recording::End(const Status& status) {
  status_ = status;
  if (stopped_at_ == 0) stopped_at_ = BootNanos();
  phase_ = Phase::kStopping;
  for (const Callback& then : std::exchange(after_flush_, {})) then();
  // An event that fired is not lost to a stop within its delay.
  while (!due_snapshots_.empty()) SaveTriggered(std::string(due_snapshots_.begin()->first));
  phase_ = Phase::kEnded;
  if (has_timed_out_ || (!has_begun_output_ && status.ok())) {
    setup_.add_note("no trigger came, so no events were saved");
    output_.Discard();
  }
  if (has_begun_output_ && !journal_) {
    WriteServiceEvent(fields::TracingServiceEvent::kTracingDisabled);
    output_.End();
  }
  for (Watch* watch : {&doorbell_, &stop_timer_, &trigger_timeout_, &progress_timer_})
    watch->Stop();
  probes_deadline_.Stop();
  on_end_();
}

void Recording::WriteServiceEvent(uint32_t field) {
  if (!settings_.writes_service_events || setup_.is_replay() || output_.is_full()) return;
  WireWriter out;
  out.Integer(fields::TracePacket::kTimestamp, BootNanos());
  out.Message(fields::TracePacket::kServiceEvent, [&] { out.Integer(field, true); });
  output_.AcceptOwn(out);
}

void Recording::WriteTrigger(const TriggerSettings& trigger, uint64_t time) {
  WireWriter out;
  out.Integer(fields::TracePacket::kTimestamp, time);
  out.Message(fields::TracePacket::kTrigger, [&] {
    out.Bytes(fields::Trigger::kTriggerName, trigger.name);
    out.Integer(fields::Trigger::kStopDelayMs, trigger.delay_ms);
  });
  output_.AcceptOwn(out);
}

control::RecordingState Recording::State(bool with_setup) const {
  constexpr const char* kPhaseNames[] = {"waiting", "starting", "recording", "stopping",
                                         "stopping"};
  control::RecordingState state;
  state.set_name(name_);
  state.set_owner_uid(owner_->uid());
  state.set_phase(kPhaseNames[static_cast<int>(phase_)]);
  if (has_begun_output_)
    state.set_elapsed_ms(
        (std::max(stopped_at_ == 0 ? BootNanos() : stopped_at_, started_at_) - started_at_) /
        kNanosPerMilli);
  state.set_events(destination_->events());
  state.set_bytes(destination_->bytes());
  for (const auto& [key, count] : destination_->Losses()) {
    control::Loss* loss = state.add_loss();
    loss->set_cause(key.first);
    loss->set_cpu(key.second);
    loss->set_events(count.events);
    loss->set_gaps(count.gaps);
  }
  if (with_setup) *state.mutable_setup() = setup_;
  if (!status_.ok()) state.set_error(status_.message());
  return state;
}

}  // namespace tracerd
