#include "probes/ftrace/ftrace_source.h"

#include <unistd.h>

#include <algorithm>

#include "base/strings.h"
#include "formats/lmkd_marker.h"
#include "probes/ftrace/record_conditions.h"
#include "probes/ftrace/tracefs/other_tracers.h"
#include "probes/memory_notes.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

Status NothingEnabled(const std::vector<UnavailableEvent>& unavailable) {
  std::string message = "no event could be enabled";
  for (const UnavailableEvent& event : unavailable)
    message += fmt::format("\n  {}: {}", event.name, event.reason);
  return Status(message);
}

bool HoldsCodeAddress(const FieldPlan& field) {
  return field.format.meaning == FieldMeaning::kCodeAddress ||
         field.encoding == fields::EventSchema::Encoding::kSymbolIndex;
}

bool HoldsStringAddress(const FieldPlan& field) {
  return field.encoding == fields::EventSchema::Encoding::kStringPointer;
}

}  // namespace

std::unique_ptr<FtraceSource> MakeFtraceSource(const SourceContext& context, RingHub* hub,
                                               const Status& rss_program) {
  if (!context.settings.ftrace) return nullptr;
  return std::make_unique<FtraceSource>(context, hub, rss_program);
}

FtraceSource::FtraceSource(const SourceContext& context, RingHub* hub, const Status& rss_program)
    : context_(context),
      hub_(hub),
      rss_program_(rss_program),
      sink_(context.sink),
      settings_(*context.settings.ftrace),
      symbols_(hub->Symbols()),
      interner_(symbols_.get(), settings_.symbolize),
      transcoder_(sink_, &interner_, settings_.buffer, context.settings.bundle_size) {}

void FtraceSource::Prepare(const Done& done) {
  const auto on_open = [this, done](Result<RingHub::Opening> opening) {
    if (!opening.ok()) return done(opening.status());
    OnOpen(*std::move(opening));
    symbols_->WhenRead(lifetime_.Guard([done] { done({}); }));
  };
  FtraceSettings settings = settings_;
  settings.has_rss_program = rss_program_.ok();
  hub_->Open(settings, lifetime_.Guard(on_open));
}

void FtraceSource::OnOpen(RingHub::Opening opening) {
  set_up_lock_ = std::move(opening.set_up_lock);
  selection_ = std::move(opening.selection);
  traced_cgroup_ = opening.traced_cgroup;
  proc_ = opening.proc;
  proc_lease_ = std::move(opening.proc_lease);
  for (const std::string& note : opening.notes) context_.service->Note(note);
  WriteSubject(opening);
  main_ = Subscribe(std::move(opening.tap));
  long_size_ = main_->tap().rings().layout().long_size;
  if (opening.persistent_tap) main_ = Subscribe(std::move(opening.persistent_tap));
  for (const EventName& event : selection_.events) {
    const bool is_elsewhere = std::ranges::count(opening.other_events, event) != 0;
    const Status recorded = is_elsewhere ? RecordFromOtherTap(&opening, event) : Record(event);
    if (!recorded.ok())
      selection_.unavailable.push_back(
          {event.FullName(), ReasonFor(recorded), selection_.optional_events.contains(event)});
  }
  if (rss_program_.ok()) TellOfRssSteps("BPF", settings_.rss_step, "");
  if (!recorded_.contains(kMarkerEvent)) return;
  if (!settings_.marker_rules.empty()) FilterMarkers();
  if (selection_.has_markers_only_for_lmkd) KeepOnlyLmkdMarkers();
}

void FtraceSource::WriteSubject(const RingHub::Opening& opening) {
  WireWriter subject;
  if (opening.command_pid != 0) subject.Integer(fields::Subject::kCommandPid, opening.command_pid);
  for (const uint32_t pid : opening.traced_pids) subject.Integer(fields::Subject::kTracedPid, pid);
  if (settings_.kernel.follow_forks) subject.Integer(fields::Subject::kFollowsForks, true);
  if (!traced_cgroup_.empty()) subject.Bytes(fields::Subject::kCgroup, traced_cgroup_);
  if (subject.empty()) return;
  WireWriter packet;
  packet.Message(fields::TracePacket::kTracerd,
                 [&] { packet.Bytes(fields::TracerdPacket::kSubject, subject.bytes()); });
  sink_->WritePermanentState(packet);
}

Subscription* FtraceSource::Subscribe(std::shared_ptr<Tap> tap) {
  const Subscription::Hooks hooks{
      .before_drain = [this] { UpdateSymbols(); },
      .after_drain = [this](uint64_t time) { OnDrained(time); },
      .on_exhausted = [this] { context_.service->OnExhausted(); },
      .on_taken_over = [this](const Subscription& whose) { OnTakenOver(whose); }};
  return &subscriptions_.emplace_back(std::move(tap), &transcoder_, sink_, hooks);
}

Status FtraceSource::Record(const EventName& event) {
  if (event.group == kKprobeGroup || event.group == kKretprobeGroup) {
    ASSIGN_OR_RETURN(const EventName probe,
                     main_->tap().DefineKprobe(event.group == kKretprobeGroup, event.name));
    return RecordFrom(main_, probe, event);
  }
  if (event == kRssEvent && tracefs().is_live() && WantsRssInSteps(settings_))
    return RecordRssWithoutProgram();
  if (event == kThrottledRssEvent) {
    constexpr uint64_t kPerfettosStep = 512 << 10;
    const Status throttled = RecordThrottledRss(kPerfettosStep, event);
    if (throttled.ok()) return {};
    RETURN_IF_ERROR(RecordFrom(main_, kRssEvent, kRssEvent));
    return Error("kmem/rss_stat is recorded in full, for want of a histogram trigger: {}",
                 throttled.message());
  }
  return RecordFrom(main_, event, event);
}

Status FtraceSource::RecordThrottledRss(uint64_t step, const EventName& event) {
  ASSIGN_OR_RETURN(const EventName throttled, main_->tap().DefineThrottledRss(step));
  return RecordFrom(main_, throttled, event);
}

Status FtraceSource::RecordRssWithoutProgram() {
  const std::string no_bpf =
      settings_.is_persistent ? "" : fmt::format("; no BPF: {}", rss_program_.message());
  if (RecordThrottledRss(settings_.rss_step, kRssEvent).ok()) {
    TellOfRssSteps("a histogram trigger", settings_.rss_step, no_bpf);
    return {};
  }
  RETURN_IF_ERROR(RecordFrom(main_, kRssEvent, kRssEvent));
  TellOfRssSteps("plain events", 0, no_bpf + "; no histogram trigger either");
  return {};
}

void FtraceSource::TellOfRssSteps(std::string_view source, uint64_t step, std::string_view why) {
  const std::string pace = step == 0 ? "for every page" : "in steps of " + FormatBytes(step);
  context_.service->Note(fmt::format("RSS is recorded {}, with {}{}", pace, source, why));
  WireWriter packet;
  packet.Message(fields::TracePacket::kTracerd, [&] {
    packet.Message(fields::TracerdPacket::kRssSteps, [&] {
      packet.Bytes(fields::RssSteps::kSource, source);
      if (step != 0) packet.Integer(fields::RssSteps::kStep, step);
    });
  });
  sink_->WritePermanentState(packet);
}

Status FtraceSource::RecordFromOtherTap(RingHub::Opening* opening, const EventName& event) {
  RETURN_IF_ERROR(opening->other_tap_error);
  if (opening->other_tap) Subscribe(std::exchange(opening->other_tap, nullptr));
  return RecordFrom(&subscriptions_.back(), event, event);
}

void FtraceSource::FilterMarkers() {
  const EventFormat& format = recorded_.at(kMarkerEvent)->format;
  Observe(format.id, [this, &format](uint32_t, uint64_t, std::string_view record) {
    return IsMarkerAllowed(settings_.marker_rules, RecordFields(format, record).Text("buf"));
  });
}

// Apps write markers whenever another tracer asks them to. Those of a thread that has told of a
// kill are kept too, since one of them ends the kill's slice.
void FtraceSource::KeepOnlyLmkdMarkers() {
  const EventFormat& format = recorded_.at(kMarkerEvent)->format;
  Observe(format.id, [&format, killer = std::optional<uint64_t>()](
                         uint32_t, uint64_t, std::string_view record) mutable {
    const RecordFields fields(format, record);
    if (ParseLmkdMarker(fields.Text("buf"))) killer = fields.Integer("common_pid");
    return killer == fields.Integer("common_pid");
  });
}

bool FtraceSource::IsAnotherTracerAtWork() const {
  for (const Subscription& subscription : subscriptions_) {
    if (subscription.tap().is_top_level()) return subscription.tap().is_taken_over();
  }
  return FindOtherUse(tracefs(), "").has_value();
}

void FtraceSource::OnTakenOver(const Subscription& subscription) {
  const bool has_all_events = &subscription == &subscriptions_.front();
  has_missed_events_ |= has_all_events;
  if (++takeovers_ > 1) return;
  context_.service->Warn(fmt::format(
      "another tracer has taken the top level of tracefs. So that its trace stays whole, no {} are "
      "recorded here while it runs",
      has_all_events ? "kernel events" : "markers"));
}

void FtraceSource::WarnIfSymbolsAreHidden() {
  if (symbols_->why_hidden().empty()) return;
  // A marker's address is always that of the same function.
  const bool has_addresses = std::ranges::any_of(recorded_, [](const auto& event) {
    return event.first != kMarkerEvent &&
           std::ranges::any_of(event.second->fields, HoldsCodeAddress);
  });
  const bool is_wanted = has_addresses || context_.settings.WantsStacks() ||
                         (context_.settings.memory && geteuid() == 0);
  if (!is_wanted) return;
  context_.service->Warn("the kernel's functions will have no names: " + symbols_->why_hidden());
  MemoryNotes(sink_).Add("The kernel's functions have no names: " + symbols_->why_hidden() + ".");
}

Status FtraceSource::RecordFrom(Subscription* from, const EventName& kernel_event,
                                const EventName& event) {
  if (recorded_.contains(event)) return {};
  ASSIGN_OR_RETURN(const std::string text, tracefs().Read(kernel_event.Directory() + "/format"));
  ASSIGN_OR_RETURN(EventFormat format, ParseEventFormat(text, long_size_));
  if (selection_.definitions.contains(event)) format.definition = selection_.definitions.at(event);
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
  if (settings_.is_persistent) {
    AddPersistentPlan(std::move(plan), text);
  } else {
    AddPlan(std::move(plan), text, long_size_);
  }
  return {};
}

void FtraceSource::AddPersistentPlan(EventPlan plan, std::string format_text) {
  persistent_formats_[plan.name] = std::move(format_text);
  // What another source listens to is in that ring already.
  Observe(plan.format.id, [](uint32_t, uint64_t, std::string_view) { return false; });
  KeepPlan(std::move(plan));
}

void FtraceSource::AddPlan(EventPlan plan, std::string_view format_text, uint32_t long_size) {
  if (const WireWriter schema = DescribeSchema(plan, format_text, long_size); !schema.empty())
    sink_->WritePermanentState(schema);
  const bool names_code = settings_.symbolize && std::ranges::any_of(plan.fields, HoldsCodeAddress);
  if (names_code && !std::exchange(names_code_, true)) symbols_->WantCode();
  names_strings_ |= std::ranges::any_of(plan.fields, HoldsStringAddress);
  KeepPlan(std::move(plan));
}

void FtraceSource::KeepPlan(EventPlan plan) {
  const uint32_t id = plan.format.id;
  transcoder_.Record(std::move(plan), settings_.compact_sched);
  recorded_[transcoder_.PlanOf(id)->name] = transcoder_.PlanOf(id);
}

Result<EventFormat> FtraceSource::Listen(const EventName& event) {
  ASSIGN_OR_RETURN(EventFormat format, ReadEventFormat(tracefs(), event, long_size_));
  // One that is recorded may come from the other tap, and would then come twice.
  if (!recorded_.contains(event) || copies_.contains(event) || settings_.is_persistent)
    RETURN_IF_ERROR(subscriptions_.front().Enable(event));
  return format;
}

void FtraceSource::OnEach(const EventName& event,
                          const std::function<void(uint64_t, const RecordFields&)>& callback) {
  const Result<EventFormat> format = Listen(event);
  if (!format.ok()) return;
  Observe(format->id,
          [this, callback, format = *format](uint32_t, uint64_t time, std::string_view record) {
            callback(ToBootTime(time), RecordFields(format, record));
            return true;
          });
}

Result<EventFormat> FtraceSource::ListenToKprobe(bool on_return, const std::string& definition) {
  ASSIGN_OR_RETURN(const EventName probe,
                   subscriptions_.front().tap().DefineKprobe(on_return, definition));
  return Listen(probe);
}

Status FtraceSource::Declare(const EventName& event, const std::string& format_text,
                             uint32_t long_size) {
  ASSIGN_OR_RETURN(EventFormat format, ParseEventFormat(format_text, long_size));
  AddPlan(PlanEvent(event, std::move(format), true), format_text, long_size);
  return {};
}

Result<uint16_t> FtraceSource::DeclareCopy(const EventName& event) {
  constexpr size_t kMostCopies = 1000;
  if (const auto known = copies_.find(event); known != copies_.end()) return known->second;
  if (recorded_.contains(event) || copies_.size() == kMostCopies)
    return Error("it is recorded already");
  ASSIGN_OR_RETURN(const std::string text, tracefs().Read(event.Directory() + "/format"));
  ASSIGN_OR_RETURN(EventFormat format, ParseEventFormat(text, long_size_));
  const uint16_t id = kFirstMadeId + copies_.size();
  format.id = id;
  copies_[event] = id;
  AddPlan(PlanEvent(event, std::move(format), settings_.dense_generic_events), text, long_size_);
  return id;
}

void FtraceSource::Inject(uint32_t cpu, uint64_t timestamp, std::string_view record) {
  CpuStream& stream =
      injected_.try_emplace(cpu, subscriptions_.front().NewStream(cpu)).first->second;
  transcoder_.ConsumeRecord(&stream, timestamp, record);
}

void FtraceSource::OnDrained(uint64_t time) {
  for (const OnDrain& callback : after_drain_) {
    callback(time);
    transcoder_.EndBundle();
  }
  context_.service->ReportLosses();
  sink_->Publish();
}

void FtraceSource::UpdateSymbols() {
  if (!names_code_ && !names_strings_) return;
  interner_.Update();
  if (interner_.has_news()) sink_->WritePermanentState(interner_.TakeNews());
}

void FtraceSource::WhenSymbolsAreWritten(const Callback& then) {
  if (!interner_.has_waiting()) return then();
  symbols_->WhenRead(lifetime_.Guard([this, then] {
    UpdateSymbols();
    WhenSymbolsAreWritten(then);
  }));
}

void FtraceSource::Start(const Done& done) { done(Begin()); }

Status FtraceSource::Begin() {
  const UniqueFd set_up_lock = std::move(set_up_lock_);
  // Configs also name linux.ftrace with no events at all, beside the sources that they mean.
  if (recorded_.empty() && !selection_.unavailable.empty())
    return NothingEnabled(selection_.unavailable);
  ReportSelection();
  symbols_->WhenRead(lifetime_.Guard([this] { WarnIfSymbolsAreHidden(); }));
  WriteStats(fields::FtraceStats::Phase::kStartOfTrace);
  for (Subscription& subscription : subscriptions_)
    RETURN_IF_ERROR(subscription.Start(settings_.drain_period_ms));
  context_.lull->OnChange([this] {
    for (Subscription& subscription : subscriptions_)
      subscription.SetDrainPeriod(context_.lull->is_on() ? Lull::kPeriodMs
                                                         : settings_.drain_period_ms);
  });
  return {};
}

void FtraceSource::ReportSelection() {
  control::Setup setup;
  setup.set_enabled_events(recorded_.size());
  WireWriter missing;
  for (const UnavailableEvent& event : selection_.unavailable) {
    control::Setup::Unavailable* entry = setup.add_unavailable();
    entry->set_name(event.name);
    entry->set_reason(event.reason);
    entry->set_is_optional(event.is_optional);
    missing.Message(fields::TracerdPacket::kUnavailableEvent, [&] {
      missing.Bytes(fields::UnavailableEvent::kName, event.name);
      missing.Bytes(fields::UnavailableEvent::kReason, event.reason);
    });
  }
  context_.service->Remark(setup);
  if (missing.empty()) return;
  WireWriter packet;
  packet.Bytes(fields::TracePacket::kTracerd, missing.bytes());
  sink_->WritePermanentState(packet);
}

void FtraceSource::Drain() {
  if (has_stopped_collecting_) return;
  for (Subscription& subscription : subscriptions_) subscription.Drain();
}

void FtraceSource::Flush(const Callback& done) {
  Drain();
  for (Subscription& subscription : subscriptions_) subscription.CountOverruns();
  WhenSymbolsAreWritten(done);
}

void FtraceSource::StopCollecting() {
  if (std::exchange(has_stopped_collecting_, true)) return;
  for (Subscription& subscription : subscriptions_) subscription.Stop();
}

void FtraceSource::Stop(const Callback& done) {
  StopCollecting();
  OnDrained(kEndOfTime);
  WriteStats(fields::FtraceStats::Phase::kEndOfTrace);
  WhenSymbolsAreWritten(done);
}

void FtraceSource::WriteStats(uint32_t phase) {
  WireWriter out;
  out.Message(fields::TracePacket::kFtraceStats, [&] {
    out.Integer(fields::FtraceStats::kPhase, phase);
    subscriptions_.front().DescribeRings(&out);
    if (settings_.kernel.preserve_buffer)
      out.Integer(fields::FtraceStats::kPreserveFtraceBuffer, true);
  });
  sink_->WritePermanentState(out);
}

}  // namespace tracerd
