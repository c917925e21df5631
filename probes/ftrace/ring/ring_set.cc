#include "probes/ftrace/ring/ring_set.h"

#include <algorithm>
#include <cstdlib>

#include "base/clock.h"
#include "base/strings.h"

namespace tracerd {

namespace {

// Enough to spread a system call's cost, and little enough to stay in the nearest cache.
constexpr size_t kReadSize = 32 << 10;

}  // namespace

RingSet::RingSet(EventLoop* loop, const Tracefs* tracefs, std::string directory,
                 const PageLayout& layout)
    : tracefs_(tracefs),
      directory_(std::move(directory)),
      layout_(layout),
      buffer_(std::max<size_t>(layout.page_size, kReadSize)),
      timer_(Watch::Timer(loop, [this] { OnTimer(); })) {}

Result<std::unique_ptr<RingSet>> RingSet::Open(EventLoop* loop, const Tracefs* tracefs,
                                               const std::string& directory, bool is_mapped) {
  ASSIGN_OR_RETURN(const PageLayout layout, ReadPageLayout(*tracefs, directory));
  auto set = std::make_unique<RingSet>(loop, tracefs, directory, layout);
  // A dump may hold formats alone.
  if (!tracefs->is_live() && !tracefs->Exists("per_cpu")) return set;
  ASSIGN_OR_RETURN(const std::vector<uint32_t> cpus, ListCpus(*tracefs, directory));
  for (const uint32_t cpu : cpus) {
    const std::string path = fmt::format("{}per_cpu/cpu{}/trace_pipe_raw", directory, cpu);
    if (!tracefs->Exists(path)) continue;
    ASSIGN_OR_RETURN(UniqueFd file, tracefs->Open(path));
    Watch watermark = Watch::Readable(loop, file.get(), [set = set.get()] { set->OnWatermark(); });
    std::unique_ptr<RingReader> reader;
    if (is_mapped && tracefs->is_live()) {
      ASSIGN_OR_RETURN(reader, MakeMappedReader(std::move(file), layout));
    } else {
      reader = MakeCopyingReader(std::move(file), layout, set->buffer_);
    }
    set->rings_.push_back({cpu, std::move(reader), std::move(watermark)});
  }
  if (tracefs->is_live()) {
    const std::string size_kb = tracefs->Read(directory + "buffer_size_kb").value_or("");
    const size_t ring_size = std::max<size_t>(std::strtoul(size_kb.c_str(), nullptr, 10), 2048)
                             << 10;
    // Twice the ring is all that it held, even if the writer keeps ahead.
    set->max_pages_per_drain_ = 2 * ring_size / layout.page_size + 4;
  }
  return set;
}

void RingSet::Subscribe(RingSubscriber* subscriber, uint32_t period_ms) {
  subscribers_[subscriber] = period_ms;
  RestartTimer();
}

void RingSet::Unsubscribe(RingSubscriber* subscriber) {
  subscribers_.erase(subscriber);
  RestartTimer();
}

void RingSet::RestartTimer() {
  if (!tracefs_->is_live()) return;
  uint32_t period_ms = UINT32_MAX;
  for (const auto& entry : subscribers_) period_ms = std::min(period_ms, entry.second);
  timer_.StartEvery(period_ms);
  for (Ring& ring : rings_) ring.watermark.Start();
}

void RingSet::OnTimer() {
  Drain();
  idle_wakeups_ = 0;
  for (Ring& ring : rings_) {
    if (ring.reader->has_ring()) ring.watermark.Start();
  }
}

void RingSet::OnWatermark() {
  // Before 6.0.10, poll ignores the watermark and wakes for every event.
  if (Drain() <= 3 * rings_.size()) ++idle_wakeups_;
  for (Ring& ring : rings_) {
    if (idle_wakeups_ > 16 || !ring.reader->has_ring()) ring.watermark.Stop();
  }
}

size_t RingSet::Drain() {
  const uint64_t start_time = BootNanos();
  size_t pages = 0;
  for (const Ring& ring : rings_) pages += DrainRing(ring);
  for (const auto& entry : subscribers_) entry.first->OnDrained(start_time);
  return pages;
}

size_t RingSet::DrainRing(const Ring& ring) {
  // A page is short if it is the rest of one read earlier, or if a long event came next. A third
  // in a row can only be the writer's own, and reading on would just chase the writer.
  int short_pages = 0;
  size_t pages = 0;
  while (pages < max_pages_per_drain_ && short_pages < 3) {
    const std::span<const RingPage> batch = ring.reader->Next();
    if (batch.empty()) break;
    pages += batch.size();
    for (const RingPage& page : batch) {
      for (const auto& entry : subscribers_) entry.first->OnPage(ring.cpu, page);
      const bool is_short =
          page.records.size() < (layout_.page_size - layout_.data_offset) / 2 - 16;
      short_pages = is_short && tracefs_->is_live() ? short_pages + 1 : 0;
    }
  }
  if (pages != 0) {
    for (const auto& entry : subscribers_) entry.first->OnCpuDrained(ring.cpu);
  }
  return pages;
}

std::vector<uint32_t> RingSet::Cpus() const {
  std::vector<uint32_t> cpus;
  cpus.reserve(rings_.size());
  for (const Ring& ring : rings_) cpus.push_back(ring.cpu);
  return cpus;
}

std::optional<RingStats> RingSet::ReadStats(uint32_t cpu) const {
  if (!tracefs_->is_live()) return std::nullopt;
  const Result<std::string> text =
      tracefs_->Read(fmt::format("{}per_cpu/cpu{}/stats", directory_, cpu));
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
