#include "analysis/model/memory_curve.h"

#include <algorithm>

#include "base/clock.h"

namespace tracerd {
namespace {

// Less is an allocator's noise.
constexpr int64_t kLeastChange = 2 << 20;
// Every program grows as it starts. This much of its life is taken to be that.
constexpr int64_t kStartUpDivisor = 10;
constexpr int64_t kShortestWindowedLife = kNanosPerSecond;

int64_t SizeWithoutShmem(const Holding& holding) {
  return holding.Size() - holding.kinds[Holding::kShmem];
}

}  // namespace

MemoryCurve::MemoryCurve(uint32_t upid, int64_t start_ts, int64_t end_ts, int64_t start_size,
                         bool may_rise)
    : summary_{.upid = upid,
               .start_ts = start_ts,
               .end_ts = end_ts,
               .start_size = start_size,
               .peak_ts = start_ts},
      size_(start_size),
      settled_size_(start_size),
      window_length_((end_ts - start_ts) / static_cast<int64_t>(kWindowCount) + 1),
      has_windows_(may_rise && end_ts - start_ts >= kShortestWindowedLife),
      high_(start_size),
      low_(start_size) {}

void MemoryCurve::Add(int64_t ts, const Holding& holding) {
  if (ts > summary_.end_ts) return;
  const int64_t age = ts - summary_.start_ts;
  const int64_t life = summary_.end_ts - summary_.start_ts;
  // Its first window starts with its first sample.
  if (age == 0) {
    latest_ = holding;
    first_inherited_shmem_ = holding.inherited_shmem;
  }
  AdvanceTo(ts);
  latest_ = holding;
  size_ = holding.Size();
  if (age <= life / kStartUpDivisor) settled_size_ = size_;
  if (age <= life / 2) halfway_ = holding;
  if (!windows_.empty()) {
    windows_.back() = std::min(windows_.back(), size_);
    windows_without_shmem_.back() =
        std::min(windows_without_shmem_.back(), SizeWithoutShmem(holding));
  }
  RaisePeaks(ts, holding);
  CountSwings();
}

ProcessMemory MemoryCurve::Finish() {
  AdvanceTo(summary_.end_ts);
  summary_.start_size += latest_.inherited_shmem - first_inherited_shmem_;
  summary_.end_size = size_;
  summary_.pattern = Shape();
  return summary_;
}

MemoryCurve::LateGrowth MemoryCurve::GrowthInSecondHalf() const {
  return {.shmem = latest_.kinds[Holding::kShmem] - halfway_.kinds[Holding::kShmem],
          .virtual_size = latest_.virtual_size - halfway_.virtual_size};
}

std::optional<Rise> MemoryCurve::FindRise(bool counts_shmem, bool skips_start_up) const {
  const std::vector<int64_t>& windows = counts_shmem ? windows_ : windows_without_shmem_;
  if (windows.size() != kWindowCount) return std::nullopt;
  return tracerd::FindRise(std::span(windows).first<kWindowCount>(), window_length_,
                           skips_start_up ? kWindowCount / kStartUpDivisor : 0);
}

void MemoryCurve::AdvanceTo(int64_t ts) {
  if (!has_windows_) return;
  const size_t window = (ts - summary_.start_ts) / window_length_;
  if (window < windows_.size()) return;
  windows_.resize(window + 1, latest_.Size());
  windows_without_shmem_.resize(window + 1, SizeWithoutShmem(latest_));
}

void MemoryCurve::RaisePeaks(int64_t ts, const Holding& holding) {
  for (size_t kind = 0; kind < holding.kinds.size(); ++kind)
    summary_.peaks[kind] = std::max(summary_.peaks[kind], holding.kinds[kind]);
  summary_.peak_size = std::max(summary_.peak_size, holding.Size());
  summary_.peak_share = std::max(summary_.peak_share, holding.Share());
  summary_.peak_own_rss =
      std::max(summary_.peak_own_rss, holding.Rss() - holding.counted_elsewhere);
  summary_.peak_pss = std::max(summary_.peak_pss, holding.pss);
  if (holding.Rss() > summary_.peak_rss) {
    summary_.peak_rss = holding.Rss();
    summary_.peak_ts = ts;
  }
}

void MemoryCurve::CountSwings() {
  // A poll's news of MADV_FREE comes in steps, which are not the program's.
  const int64_t size = size_ + latest_.lazy_free;
  const int64_t least_swing = std::max(kLeastChange, high_ / 10);
  if (is_rising_) {
    high_ = std::max(high_, size);
    if (high_ - size < least_swing) return;
    ++falls_;
    is_rising_ = false;
    low_ = size;
  } else {
    low_ = std::min(low_, size);
    if (size - low_ < least_swing) return;
    is_rising_ = true;
    high_ = size;
  }
}

MemoryPattern MemoryCurve::Shape() const {
  if (falls_ >= 2) return MemoryPattern::kSawtooth;
  const int64_t least = std::max(kLeastChange, summary_.peak_size / 10);
  if (falls_ == 1 && summary_.peak_size - std::max(summary_.start_size, size_) >= least)
    return MemoryPattern::kSpike;
  if (summary_.start_size - size_ >= least) return MemoryPattern::kShrank;
  const int64_t settled = summary_.start_size == 0 ? settled_size_ : summary_.start_size;
  return size_ - settled >= least ? MemoryPattern::kGrew : MemoryPattern::kSteady;
}

}  // namespace tracerd
