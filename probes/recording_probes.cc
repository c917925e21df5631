#include "probes/recording_probes.h"

#include <algorithm>

#include "protos/field_numbers.h"

namespace tracerd {
namespace {

WireWriter FirstPacketOfSequence() {
  WireWriter packet;
  packet.Integer(fields::TracePacket::kSequenceFlags,
                 fields::TracePacket::SequenceFlags::kSeqIncrementalStateCleared);
  packet.Integer(fields::TracePacket::kFirstPacketOnSequence, true);
  return packet;
}

}  // namespace

RecordingProbes::RecordingProbes(EventLoop* loop, RecordingSettings settings, PacketSink sink,
                                 Hooks hooks, uint64_t deadline_ms)
    : hooks_(std::move(hooks)),
      deadline_ms_(deadline_ms),
      settings_(std::move(settings)),
      sink_(std::move(sink)),
      context_{loop, settings_, &sink_, this, &lull_},
      deadline_(Watch::Timer(loop, [this] { OnDeadline(); })),
      stop_patience_(Watch::Timer(loop, [this] { TellAll(&DataSource::StopCollecting); })) {}

RecordingProbes::~RecordingProbes() {
  // Later sources use earlier ones.
  while (!slots_.empty()) slots_.pop_back();
}

void RecordingProbes::Remark(const control::Setup& remarks) {
  if (!has_started_) return setup_.MergeFrom(remarks);
  control::ProbesReply reply;
  *reply.mutable_remarks() = remarks;
  Send(reply);
}

void RecordingProbes::Fire(const std::string& trigger) {
  fired_.insert(trigger);
  if (has_started_) SendFired();
}

void RecordingProbes::ReportLosses() {
  if (!sink_.losses().empty()) Send({});
}

void RecordingProbes::OnExhausted() {
  steps_.emplace_back([this] {
    control::ProbesReply reply;
    reply.set_exhausted(true);
    Send(reply);
  });
  RunSteps();
}

void RecordingProbes::Start(const SourceList& sources) {
  sink_.WritePermanentState(FirstPacketOfSequence());
  for (const SourceList::Factory& make : sources.factories())
    QueuePrepare(make, &slots_.emplace_back());
  steps_.emplace_back([this] { CheckForData(); });
  QueueForEach([](DataSource* source, const DataSource::Done& done) { source->Start(done); });
  steps_.emplace_back([this] { AnnounceStart(); });
  QueueForEach(CallOf(&DataSource::DescribePresent));
  if (is_of_one_moment()) OnExhausted();
  RunSteps();
}

void RecordingProbes::TellAll(void (DataSource::*method)()) {
  if (!has_started_ || has_ended_) return;
  for (const Slot& slot : slots_) {
    if (slot.source) std::invoke(method, slot.source);
  }
}

void RecordingProbes::Flush() {
  TellAll(&DataSource::HandOver);
  QueueForEach(CallOf(&DataSource::DescribePresent));
  QueueForEach(CallOf(&DataSource::Flush));
  steps_.emplace_back([this] {
    control::ProbesReply reply;
    reply.set_flushed(true);
    Send(reply);
  });
  RunSteps();
}

void RecordingProbes::Stop() {
  // The last description should lie within the events, if it comes in good time.
  constexpr uint64_t kPatienceMs = 300;
  stop_patience_.StartOnce(kPatienceMs);
  if (!is_of_one_moment()) QueueForEach(CallOf(&DataSource::DescribePresent));
  for (Slot& slot : slots_) {
    steps_.emplace_back([this, &slot] {
      // One that is stuck may still have data to hand over, but it is not waited for.
      if (slot.is_late) {
        CountTooSlow();
        return slot.source->Stop([] {});
      }
      Ask(&slot, CallOf(&DataSource::Stop));
    });
  }
  steps_.emplace_back([this] { End({}); });
  RunSteps();
}

void RecordingProbes::QueuePrepare(SourceList::Factory make, Slot* slot) {
  steps_.emplace_back([this, make = std::move(make), slot] {
    slot->source = make(context_);
    if (slot->source) slot->source->Prepare(Await(slot));
  });
}

RecordingProbes::Call RecordingProbes::CallOf(void (DataSource::*method)(const Callback&)) {
  return [method](DataSource* source, const DataSource::Done& done) {
    (source->*method)([done] { done({}); });
  };
}

void RecordingProbes::QueueForEach(const Call& call) {
  for (Slot& slot : slots_) steps_.emplace_back([this, call, &slot] { Ask(&slot, call); });
}

void RecordingProbes::Ask(Slot* slot, const Call& call) {
  if (!slot->source) return;
  if (slot->is_late) return CountTooSlow();
  deadline_.StartOnce(deadline_ms_);
  call(slot->source.get(), Await(slot));
}

void RecordingProbes::RunSteps() {
  // A source that is done at once comes back here from within its step.
  if (std::exchange(is_running_steps_, true)) return;
  while (!has_ended_ && awaited_ == nullptr && !steps_.empty()) {
    const Callback step = std::move(steps_.front());
    steps_.pop_front();
    step();
  }
  is_running_steps_ = false;
  sink_.Publish();
}

DataSource::Done RecordingProbes::Await(Slot* slot) {
  awaited_ = slot;
  return [this, slot](const Status& status) {
    if (std::exchange(slot->is_late, false)) return;
    awaited_ = nullptr;
    deadline_.Stop();
    if (!status.ok()) End(status);
    RunSteps();
  };
}

void RecordingProbes::OnDeadline() {
  awaited_->is_late = true;
  awaited_ = nullptr;
  CountTooSlow();
  RunSteps();
}

void RecordingProbes::CountTooSlow() {
  ++sink_.losses()[{fields::Loss::Cause::kSourceTooSlow, 0}].gaps;
}

void RecordingProbes::CheckForData() {
  const auto has_data = [](const Slot& slot) { return slot.source && slot.source->has_data(); };
  if (std::ranges::any_of(slots_, has_data)) return;
  End(Error("{}", settings_.ftrace ? "no event could be enabled"
                                   : "the config has no data source that tracerd offers"));
}

void RecordingProbes::AnnounceStart() {
  control::ProbesReply reply;
  *reply.mutable_started() = setup_;
  Send(reply);
  has_started_ = true;
  SendFired();
}

void RecordingProbes::SendFired() {
  for (const std::string& trigger : std::exchange(fired_, {})) {
    control::ProbesReply reply;
    reply.set_triggered(trigger);
    Send(reply);
  }
}

void RecordingProbes::Send(control::ProbesReply reply) {
  if (has_ended_) return;
  sink_.Publish();
  for (const auto& [key, count] : std::exchange(sink_.losses(), {})) {
    control::Loss* loss = reply.add_loss();
    loss->set_cause(key.first);
    loss->set_cpu(key.second);
    loss->set_events(count.events);
    loss->set_gaps(count.gaps);
  }
  hooks_.send(std::move(reply));
}

void RecordingProbes::End(const Status& status) {
  Send({});
  has_ended_ = true;
  hooks_.on_end(status);
}

}  // namespace tracerd
