#include "probes/ftrace/ftrace_source.h"

#include "base/clock.h"
#include "base/strings.h"
#include "protos/field_numbers.h"

namespace tracerd {

FtraceSource::FtraceSource(RingHub* hub, PacketSink* sink, const RecordingSettings& settings)
    : hub_(hub),
      sink_(sink),
      settings_(*settings.ftrace),
      symbols_(hub->Symbols()),
      interner_(symbols_.get(), settings_.symbolize),
      transcoder_(sink, &interner_, settings_.buffer, settings.bundle_size) {}

Result<std::unique_ptr<FtraceSource>> FtraceSource::Open(RingHub* hub, PacketSink* sink,
                                                         const RecordingSettings& settings,
                                                         bool has_atrace) {
  auto source = std::make_unique<FtraceSource>(hub, sink, settings);
  EventSelection& selection = source->selection_ =
      SelectEvents(hub->tracefs(), *settings.ftrace, has_atrace);
  KernelSettings kernel = settings.ftrace->kernel;
  if (!selection.syscall_filter.empty())
    kernel.filters["raw_syscalls/sys_*"] = selection.syscall_filter;
  ASSIGN_OR_RETURN(std::shared_ptr<Tap> tap, hub->Open(kernel));
  const std::string directory = source->Subscribe(std::move(tap)).directory();
  ASSIGN_OR_RETURN(const PageLayout layout, ReadPageLayout(hub->tracefs(), directory));
  source->long_size_ = layout.long_size;
  for (const EventName& event : selection.events) {
    if (const Status recorded = source->Record(event); !recorded.ok())
      selection.unavailable.push_back({event.FullName(), ReasonFor(recorded)});
  }
  return source;
}

Subscription& FtraceSource::Subscribe(std::shared_ptr<Tap> tap) {
  return subscriptions_.emplace_back(std::move(tap), &transcoder_, sink_,
                                     [this](uint64_t time) { OnDrained(time); });
}

Status FtraceSource::Record(const EventName& event) {
  Subscription* const main = &subscriptions_.front();
  Instance* const instance = main->instance();
  if (instance == nullptr) return RecordFrom(main, event, event);

  if (event.group == kKprobeGroup || event.group == kKretprobeGroup) {
    ASSIGN_OR_RETURN(const EventName probe,
                     instance->DefineKprobe(event.group == kKretprobeGroup, event.name));
    return RecordFrom(main, probe, event);
  }
  if (event == kThrottledRssEvent) {
    const Result<EventName> throttled = instance->DefineThrottledRss();
    if (throttled.ok()) return RecordFrom(main, *throttled, event);
    // Android's init makes one for the top level.
    if (main->directory().empty() && RecordFrom(main, event, event).ok()) return {};
    RETURN_IF_ERROR(RecordFrom(main, kRssEvent, kRssEvent));
    return Error("kmem/rss_stat is recorded in full, for want of a histogram trigger: {}",
                 throttled.status().message());
  }
  if (event == kMarkerEvent && !instance->receives_markers()) {
    ASSIGN_OR_RETURN(std::shared_ptr<Tap> top_level, hub_->OpenForMarkers(settings_.kernel));
    return RecordFrom(&Subscribe(std::move(top_level)), event, event);
  }
  return RecordFrom(main, event, event);
}

Status FtraceSource::RecordFrom(Subscription* from, const EventName& kernel_event,
                                const EventName& event) {
  if (recorded_.contains(event)) return {};
  ASSIGN_OR_RETURN(const std::string text, tracefs().Read(kernel_event.Directory() + "/format"));
  ASSIGN_OR_RETURN(EventFormat format, ParseEventFormat(text, long_size_));
  if (const EventPlan* other = transcoder_.PlanOf(format.id))
    return Error("it has the ID of {}", other->name.FullName());
  EventPlan plan = PlanEvent(event, std::move(format), settings_.dense_generic_events);
  if (IsGenericEvent(plan) && !settings_.generic_events)
    return Error("it has no number, and disable_generic_events is set");
  if (plan.number == fields::FtraceEvent::kKprobeEvent) {
    const EventName other_end{
        std::string(event.group == kKprobeGroup ? kKretprobeGroup : kKprobeGroup), event.name};
    if (!selection_.Has(other_end)) MarkInstantKprobe(&plan);
  }
  RETURN_IF_ERROR(from->Enable(kernel_event));
  AddPlan(std::move(plan), text, long_size_);
  return {};
}

void FtraceSource::AddPlan(EventPlan plan, std::string_view format_text, uint32_t long_size) {
  if (const WireWriter schema = DescribeSchema(plan, format_text, long_size); !schema.empty())
    sink_->WriteState(schema);
  const uint32_t id = plan.format.id;
  transcoder_.Record(std::move(plan), settings_.compact_sched);
  recorded_[transcoder_.PlanOf(id)->name] = transcoder_.PlanOf(id);
}

Result<EventFormat> FtraceSource::Listen(const EventName& event) {
  ASSIGN_OR_RETURN(const std::string text, tracefs().Read(event.Directory() + "/format"));
  RETURN_IF_ERROR(subscriptions_.front().Enable(event));
  return ParseEventFormat(text, long_size_);
}

Result<EventFormat> FtraceSource::ListenToKprobe(bool on_return, const std::string& definition) {
  ASSIGN_OR_RETURN(const EventName probe,
                   subscriptions_.front().instance()->DefineKprobe(on_return, definition));
  return Listen(probe);
}

Status FtraceSource::Declare(const EventName& event, const std::string& format_text,
                             uint32_t long_size) {
  ASSIGN_OR_RETURN(EventFormat format, ParseEventFormat(format_text, long_size));
  AddPlan(PlanEvent(event, std::move(format), true), format_text, long_size);
  return {};
}

void FtraceSource::Inject(uint32_t cpu, uint64_t timestamp, std::string_view record) {
  CpuStream& stream =
      injected_.try_emplace(cpu, subscriptions_.front().NewStream(cpu)).first->second;
  transcoder_.ConsumeRecord(&stream, timestamp, record);
}

void FtraceSource::OnDrained(uint64_t start_time) {
  for (const Subscription::OnDrain& callback : after_drain_) {
    callback(start_time);
    transcoder_.EndBundle();
  }
  sink_->Publish();
}

Status FtraceSource::Start() {
  WireWriter missing;
  for (const UnavailableEvent& event : selection_.unavailable) {
    missing.Message(fields::TracerdPacket::kUnavailableEvent, [&] {
      missing.Bytes(fields::UnavailableEvent::kName, event.name);
      missing.Bytes(fields::UnavailableEvent::kReason, event.reason);
    });
  }
  if (!missing.empty()) {
    WireWriter packet;
    packet.Bytes(fields::TracePacket::kTracerd, missing.bytes());
    sink_->WriteState(packet);
  }
  WriteStats(fields::FtraceStats::Phase::kStartOfTrace);
  for (Subscription& subscription : subscriptions_)
    RETURN_IF_ERROR(subscription.Start(settings_.drain_period_ms));
  return {};
}

size_t FtraceSource::Drain() {
  size_t pages = 0;
  for (Subscription& subscription : subscriptions_) pages += subscription.Drain();
  return pages;
}

void FtraceSource::Flush() {
  Drain();
  for (Subscription& subscription : subscriptions_) subscription.CountOverruns();
}

void FtraceSource::Stop() {
  for (Subscription& subscription : subscriptions_) subscription.Stop();
  OnDrained(UINT64_MAX);
  WriteStats(fields::FtraceStats::Phase::kEndOfTrace);
}

void FtraceSource::WriteStats(uint32_t phase) {
  WireWriter out;
  out.Message(fields::TracePacket::kFtraceStats, [&] {
    out.Integer(fields::FtraceStats::kPhase, phase);
    subscriptions_.front().DescribeRings(&out);
    if (settings_.kernel.preserve_buffer)
      out.Integer(fields::FtraceStats::kPreserveFtraceBuffer, true);
  });
  sink_->WriteState(out);
}

}  // namespace tracerd
