#include "probes/ftrace/subscription.h"

#include "base/clock.h"
#include "protos/field_numbers.h"

namespace tracerd {

Subscription::Subscription(std::shared_ptr<Tap> tap, Transcoder* transcoder, PacketSink* sink,
                           Hooks hooks)
    : tap_(std::move(tap)), transcoder_(transcoder), sink_(sink), hooks_(std::move(hooks)) {
  if (tap_->clock() != "boot") NameClock();
}

Subscription::~Subscription() {
  if (is_subscribed_) tap_->Unsubscribe(this);
  // The last user leaves its events to the instance, which removes them all at once.
  if (tap_.use_count() > 1 || tap_->may_gain_users()) ReleaseEvents();
}

void Subscription::ReleaseEvents() {
  for (const EventName& event : std::exchange(enabled_, {})) tap_->Disable(event);
}

std::vector<uint32_t> Subscription::Cpus() const {
  std::vector<uint32_t> cpus;
  for (const RingSet::Ring& ring : tap_->rings().rings()) cpus.push_back(ring.cpu);
  return cpus;
}

void Subscription::NameClock() {
  namespace clock = fields::FtraceClock;
  namespace bundle = fields::FtraceEventBundle;
  const std::string name = tap_->clock();
  WireWriter out;
  if (name == "mono_raw") {
    out.Integer(bundle::kFtraceClock, clock::kFtraceClockMonoRaw);
    clock_offset_ = static_cast<int64_t>(BootNanos() - ClockNanos(CLOCK_MONOTONIC_RAW));
  } else {
    const std::vector<uint32_t> cpus = Cpus();
    const RingStats stats = tap_->ReadStats(cpus.empty() ? 0 : cpus[0]).value_or(RingStats{});
    out.Integer(bundle::kFtraceClock,
                name == "global" ? clock::kFtraceClockGlobal : clock::kFtraceClockLocal);
    const auto boot_time = static_cast<int64_t>(BootNanos());
    const auto ring_time = static_cast<int64_t>(stats.now_seconds * kNanosPerSecond);
    out.Integer(bundle::kFtraceTimestamp, ring_time);
    out.Integer(bundle::kBootTimestamp, boot_time);
    clock_offset_ = boot_time - ring_time;
  }
  clock_fields_ = out.bytes();
}

Status Subscription::Enable(const EventName& event) {
  RETURN_IF_ERROR(tap_->Enable(event));
  enabled_.push_back(event);
  return {};
}

Status Subscription::Start(uint32_t drain_period_ms) {
  // What the rings hold now belongs to the recordings that came before.
  if (!tap_->rings().subscribers().empty()) Drain();
  for (const uint32_t cpu : Cpus()) {
    streams_[cpu] = NewStream(cpu);
    if (const auto stats = tap_->ReadStats(cpu)) lost_[cpu] = stats->lost();
  }
  tap_->Subscribe(this, drain_period_ms);
  is_subscribed_ = true;
  return tap_->SetTracing(true);
}

void Subscription::Stop() {
  const bool is_last = tap_->rings().subscribers().size() == 1;
  if (is_last && tap_->SetTracing(false).ok()) {
    // Someone else could switch tracing on again, so this has an end.
    for (int round = 0; round < 8 && Drain() != 0; ++round) {
    }
  } else {
    ReleaseEvents();
    Drain();
  }
  CountOverruns();
  tap_->Unsubscribe(this);
  is_subscribed_ = false;
}

void Subscription::OnPage(uint32_t cpu, const RingPage& page) {
  if (page.follows_loss && lost_.contains(cpu)) {
    has_seen_loss_ = true;
  } else if (page.follows_loss) {
    // Without a stats file, there is only what a page had room to say.
    sink_->losses()[{fields::Loss::Cause::kKernelOverrun, cpu}].Add(
        {page.lost_events.value_or(0), page.lost_events ? 0u : 1u});
  }
  transcoder_->Consume(&streams_[cpu], page);
}

void Subscription::OnTakenOver() {
  ++sink_->losses()[{fields::Loss::Cause::kOtherTracer, 0}].gaps;
  // The rings come back empty, with their counts at zero.
  for (auto& [cpu, lost] : lost_) lost = 0;
  for (auto& [cpu, stream] : streams_) stream.follows_loss = true;
  hooks_.on_taken_over(*this);
}

void Subscription::OnCpuDrained(uint32_t) { transcoder_->EndBundle(); }

void Subscription::OnDrained(uint64_t start_time) {
  if (std::exchange(has_seen_loss_, false)) CountOverruns();
  hooks_.after_drain(start_time - clock_offset_);
}

void Subscription::CountOverruns() {
  for (auto& [cpu, before] : lost_) {
    const std::optional<RingStats> stats = tap_->ReadStats(cpu);
    if (!stats) continue;
    if (stats->lost() > before)
      sink_->losses()[{fields::Loss::Cause::kKernelOverrun, cpu}].events += stats->lost() - before;
    before = stats->lost();
  }
}

void Subscription::DescribeRings(WireWriter* out) const {
  namespace field = fields::FtraceCpuStats;
  for (const uint32_t cpu : Cpus()) {
    const std::optional<RingStats> stats = tap_->ReadStats(cpu);
    if (!stats) continue;
    out->Message(fields::FtraceStats::kCpuStats, [&] {
      out->Integer(field::kCpu, cpu);
      out->Integer(field::kEntries, stats->entries);
      out->Integer(field::kOverrun, stats->overrun);
      out->Integer(field::kCommitOverrun, stats->commit_overrun);
      out->Integer(field::kBytesRead, stats->bytes);
      out->Double(field::kNowTs, stats->now_seconds);
      out->Integer(field::kDroppedEvents, stats->dropped);
      out->Integer(field::kReadEvents, stats->read_events);
    });
  }
}

}  // namespace tracerd
