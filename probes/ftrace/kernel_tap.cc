#include "probes/ftrace/kernel_tap.h"

#include <algorithm>
#include <cstdlib>

#include "base/clock.h"
#include "base/strings.h"
#include "probes/ftrace/tracefs/other_tracers.h"

namespace tracerd {

KernelTap::KernelTap(EventLoop* loop, const Tracefs* tracefs, std::shared_ptr<Instance> instance,
                     Hooks hooks)
    : loop_(loop),
      tracefs_(tracefs),
      instance_(std::move(instance)),
      hooks_(std::move(hooks)),
      timer_(Watch::Timer(loop, [this] { OnTimer(); })) {}

KernelTap::~KernelTap() {
  watermarks_.clear();
  rings_.reset();
  hooks_.release(std::move(instance_));
}

Status KernelTap::OpenRings() {
  constexpr size_t kLeastRingKb = 2048;
  const std::string& directory = instance_->directory();
  const std::string size_kb = tracefs_->Read(directory + "buffer_size_kb").value_or("");
  const size_t ring_size =
      std::max<size_t>(std::strtoul(size_kb.c_str(), nullptr, 10), kLeastRingKb) << 10;
  // Twice the ring is all that it held, even if the writer keeps ahead.
  // Mapped rings cannot be resized, which is how another tracer is noticed.
  const bool is_mapped = instance_->settings().mapped_reader && !IsContested(*tracefs_, directory);
  const RingSet::Options options{.is_mapped = is_mapped,
                                 .max_bytes_per_drain = 2 * ring_size,
                                 .has_writer = true,
                                 .may_read = [this] { return HoldsRings(); }};
  ASSIGN_OR_RETURN(rings_, RingSet::Open(*tracefs_, directory, options));
  for (const RingSet::Ring& ring : rings_->rings())
    watermarks_.push_back(
        {ring.reader.get(), Watch::Readable(loop_, ring.reader->fd(), [this] { OnWatermark(); })});
  return {};
}

bool KernelTap::HoldsRings() {
  // After it has shrunk the rings, Perfetto still resets the events and Android's tags. And a
  // script may start it again at once.
  constexpr uint64_t kTimeToClearUp = 2 * kNanosPerSecond;
  if (instance_->IsTakenOver()) {
    const bool is_news = other_seen_at_ == 0;
    if (is_news) {
      for (RingSubscriber* subscriber : rings_->subscribers()) subscriber->OnTakenOver();
    }
    if (is_news || !AreRingsShrunk(*tracefs_)) other_seen_at_ = BootNanos();
    if (BootNanos() - other_seen_at_ < kTimeToClearUp || !instance_->TakeBack().ok()) return false;
  }
  other_seen_at_ = 0;
  return true;
}

void KernelTap::Subscribe(RingSubscriber* subscriber, uint32_t period_ms) {
  rings_->Subscribe(subscriber);
  if (other_seen_at_ != 0) subscriber->OnTakenOver();
  SetPeriod(subscriber, period_ms);
}

void KernelTap::SetPeriod(RingSubscriber* subscriber, uint32_t period_ms) {
  periods_ms_[subscriber] = period_ms;
  RestartTimer();
}

void KernelTap::Unsubscribe(RingSubscriber* subscriber) {
  rings_->Unsubscribe(subscriber);
  periods_ms_.erase(subscriber);
  RestartTimer();
}

void KernelTap::RestartTimer() {
  uint32_t shortest_ms = UINT32_MAX;
  for (const auto& [subscriber, period_ms] : periods_ms_)
    shortest_ms = std::min(shortest_ms, period_ms);
  timer_.StartInStep(shortest_ms);
  for (Watermark& watermark : watermarks_) watermark.watch.Start();
}

void KernelTap::OnTimer() {
  rings_->Drain();
  idle_wakeups_ = 0;
  for (Watermark& watermark : watermarks_) {
    if (watermark.reader->has_ring()) watermark.watch.Start();
  }
}

void KernelTap::OnWatermark() {
  // Before 6.0.10, poll ignores the watermark and wakes for every event. Then the timer takes over.
  constexpr size_t kFewPagesPerCpu = 3;
  constexpr int kMaxIdleWakeups = 16;
  if (rings_->Drain() <= kFewPagesPerCpu * watermarks_.size()) ++idle_wakeups_;
  for (Watermark& watermark : watermarks_) {
    if (idle_wakeups_ > kMaxIdleWakeups || !watermark.reader->has_ring()) watermark.watch.Stop();
  }
}

std::optional<RingStats> KernelTap::ReadStats(uint32_t cpu) const {
  if (instance_->IsTakenOver()) return std::nullopt;
  const Result<std::string> text =
      tracefs_->Read(fmt::format("{}per_cpu/cpu{}/stats", instance_->directory(), cpu));
  if (!text.ok()) return std::nullopt;
  RingStats stats;
  for (const std::string_view line : Split(*text, "\n")) {
    const std::string_view key = line.substr(0, line.find(':'));
    const std::string value(Trim(line.substr(line.find(':') + 1)));
    const uint64_t number = ParseNumber<uint64_t>(value).value_or(0);
    if (key == "entries") stats.entries = number;
    if (key == "overrun") stats.overrun = number;
    if (key == "commit overrun") stats.commit_overrun = number;
    if (key == "dropped events") stats.dropped = number;
    if (key == "bytes") stats.bytes = number;
    if (key == "read events") stats.read_events = number;
    if (key == "now ts") stats.now_seconds = std::strtod(value.c_str(), nullptr);
  }
  return stats;
}

}  // namespace tracerd
