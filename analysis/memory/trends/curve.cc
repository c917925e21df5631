#include "analysis/memory/trends/curve.h"

#include <algorithm>
#include <utility>

#include "analysis/memory/thresholds.h"

namespace tracerd {

std::string_view NameOf(MemoryPattern pattern) {
  constexpr std::string_view kNames[] = {"steady", "leak", "growing", "sawtooth",
                                         "spike",  "grew", "shrank",  "recorder"};
  return kNames[static_cast<size_t>(pattern)];
}

MemoryCurve::MemoryCurve(uint32_t upid, int64_t ts, const Holding& first, bool starts_empty)
    : summary_{.upid = upid, .start_ts = ts, .peak_ts = ts},
      start_gain_(starts_empty ? 0 : first.Gain()),
      most_rss_(first.most_rss),
      high_(starts_empty ? 0 : first.Size()),
      low_(high_) {}

void MemoryCurve::Add(int64_t ts, const Holding& holding) {
  if (holding.teardown_ts) Stop(*holding.teardown_ts - 1);
  // It has come back to the window's cgroup.
  if (!holding.teardown_ts) stop_ts_.reset();
  if (stop_ts_ && !outline_.points.empty()) return;
  latest_ = holding;
  RaisePeaks(ts, holding);
  // A poll's news of MADV_FREE comes in steps, which are not the program's.
  CountSwings(holding.Size() + holding.lazy_free);
  const Point point{ts, holding.Gain(),
                    holding.kinds[Holding::kShmem] - holding.found[Holding::kShmem],
                    holding.virtual_size, falls_};
  const Point* const last = outline_.points.empty() ? nullptr : &outline_.points.back();
  if (last == nullptr || last->size != point.size || last->virtual_size != point.virtual_size)
    outline_.Add(point);
}

void MemoryCurve::RaisePeaks(int64_t ts, const Holding& holding) {
  for (size_t kind = 0; kind < kPageKinds; ++kind)
    summary_.peaks[kind] = std::max(summary_.peaks[kind], holding.Find(kind));
  summary_.peak_size = std::max(summary_.peak_size, holding.Size());
  summary_.peak_share = std::max(summary_.peak_share, holding.Share());
  summary_.peak_pss = std::max(summary_.peak_pss, holding.pss);
  // The kernel's mark tells of a peak between two polls. An older process's first may be ancient.
  const int64_t earlier_mark = std::exchange(most_rss_, holding.most_rss);
  const bool has_new_mark = most_rss_ > earlier_mark && (earlier_mark != 0 || !holding.is_older);
  const int64_t mark = has_new_mark ? most_rss_ : 0;
  summary_.peak_own_rss =
      std::max({summary_.peak_own_rss, holding.Rss() - holding.counted_elsewhere,
                mark - std::max(holding.counted_elsewhere, holding.rss_at_fork)});
  const int64_t rss = std::max(holding.Rss(), mark);
  if (rss > summary_.peak_rss) {
    summary_.has_unseen_peak =
        rss - holding.Rss() >= std::max(kLeastProcessChange, rss / 10) && rss > holding.rss_at_fork;
    summary_.peak_rss = rss;
    summary_.peak_ts = ts;
  }
}

void MemoryCurve::CountSwings(int64_t size) {
  const int64_t least_swing = std::max(kLeastProcessChange, high_ / 10);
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

ProcessMemory MemoryCurve::Summarize(const Window& window, Fate fate,
                                     std::optional<int64_t> end_ts) const {
  ProcessMemory summary = summary_;
  const std::optional<int64_t> last_ts = stop_ts_ ? stop_ts_ : GuessTeardown(end_ts);
  // It was seen to be torn down, in a trace that has no exits.
  summary.fate = fate == Fate::kRunning && last_ts && !stop_ts_ ? Fate::kFinished : fate;
  summary.end_ts = last_ts.value_or(window.end_ts);
  // A death after the window is not its outcome. A good end still clears the process.
  if (fate == Fate::kStopped && summary.end_ts >= window.to_ts) summary.fate = Fate::kRunning;
  if (fate != Fate::kRunning) summary.end_ts = SkipLastMoments(summary.end_ts, fate);
  summary.end_ts = std::max(std::min(summary.end_ts, window.to_ts), summary.start_ts);

  // The last polls come a moment after a trace's end.
  summary.end_size = (last_ts ? At(summary.end_ts) : outline_.points.back()).size + found();
  summary.start_size = start_gain_ + found();
  summary.pattern = summary.shape = FindShape(summary);
  return summary;
}

// The events of old kernels don't mark it. There it is the last fall, if that goes to nothing.
std::optional<int64_t> MemoryCurve::GuessTeardown(std::optional<int64_t> end_ts) const {
  // A fall that pauses for longer is not one teardown.
  constexpr int64_t kLongestPause = 250 * kMillisecond;
  const std::vector<Point>& points = outline_.points;
  const bool is_emptied = latest_.Size() == 0 && summary_.peak_size > 0;
  if (!end_ts && !is_emptied) return std::nullopt;
  int64_t fall_ts = is_emptied ? points.back().ts : *end_ts;
  for (size_t i = points.size() - 1; i > 0 && points[i].size <= points[i - 1].size; --i) {
    if (fall_ts - points[i].ts > kLongestPause) break;
    if (points[i].size < points[i - 1].size) fall_ts = points[i].ts;
  }
  return fall_ts - 1;
}

// Python and C++ programs free their memory on the way out. So the curve of one that has ended
// stops where it last held the most of its last moments.
int64_t MemoryCurve::SkipLastMoments(int64_t end_ts, Fate fate) const {
  const int64_t life = std::max<int64_t>(end_ts - summary_.start_ts, 0);
  const int64_t last_moments =
      fate == Fate::kStopped ? std::min(5 * kSecond, life / 5) : std::min(2 * kSecond, life / 10);
  const auto last = outline_.At(end_ts);
  auto highest = outline_.At(end_ts - last_moments);
  for (auto next = highest; next <= last; ++next) {
    if (next->size >= highest->size) highest = next;
  }
  return highest == last ? end_ts : highest[1].ts - 1;
}

MemoryPattern MemoryCurve::FindShape(const ProcessMemory& summary) const {
  const int falls = At(summary.end_ts).falls;
  if (falls >= 2) return MemoryPattern::kSawtooth;
  if (summary.has_unseen_peak) return MemoryPattern::kSpike;
  const int64_t least = std::max(kLeastProcessChange, summary.peak_size / 10);
  if (falls == 1 && summary.peak_size - std::max(summary.start_size, summary.end_size) >= least)
    return MemoryPattern::kSpike;
  if (summary.start_size - summary.end_size >= least) return MemoryPattern::kShrank;
  const int64_t started_ts = summary.start_ts + (summary.end_ts - summary.start_ts) / kStartUpParts;
  const int64_t settled =
      summary.start_size == 0 ? At(started_ts).size + found() : summary.start_size;
  return summary.end_size - settled >= least ? MemoryPattern::kGrew : MemoryPattern::kSteady;
}

std::optional<Rise> MemoryCurve::FindRise(const ProcessMemory& summary, bool counts_shmem) const {
  const int64_t length = (summary.end_ts - summary.start_ts) / int64_t{kWindowCount} + 1;
  const int64_t offset = found() - (counts_shmem ? 0 : latest_.found[Holding::kShmem]);
  std::array<int64_t, kWindowCount> lowest{};
  for (size_t window = 0; window < kWindowCount; ++window) {
    const int64_t ts = summary.start_ts + static_cast<int64_t>(window) * length;
    const auto last = outline_.At(std::min(ts + length - 1, summary.end_ts));
    lowest[window] = INT64_MAX;
    for (auto point = std::min(outline_.At(window == 0 ? ts : ts - 1), last); point <= last;
         ++point)
      lowest[window] =
          std::min(lowest[window], point->size - (counts_shmem ? 0 : point->shmem) + offset);
  }
  return tracerd::FindRise(lowest, length, latest_.is_older ? 0 : kWindowCount / kStartUpParts);
}

}  // namespace tracerd
