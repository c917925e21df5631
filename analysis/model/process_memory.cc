#include "analysis/model/process_memory.h"

#include <algorithm>
#include <span>

#include "base/clock.h"

namespace tracerd {
namespace {

enum Member : size_t { kAnon, kFile, kShmem, kSwap };
using Members = std::array<int64_t, kMemoryCounters.size()>;

// Less is an allocator's noise.
constexpr int64_t kLeastChange = 2 << 20;
constexpr size_t kWindows = 20;

int64_t SizeOf(const Members& values) { return values[kAnon] + values[kShmem] + values[kSwap]; }
int64_t RssOf(const Members& values) { return values[kAnon] + values[kFile] + values[kShmem]; }

// Learns where a curve starts and ends.
class Extent {
 public:
  void Add(int64_t ts, size_t member, int64_t value) {
    // A fall that pauses for longer is not one teardown.
    constexpr int64_t kLongestPause = 250 * kNanosPerMilli;
    if (is_seen_ == decltype(is_seen_){}) first_ts = ts;
    if (!std::exchange(is_seen_[member], true)) first[member] = last_[member] = value;
    if (value < last_[member]) {
      if (fall_ts_ < 0 || ts - last_fall_ts_ > kLongestPause) {
        fall_ts_ = ts;
        size_before_fall_ = SizeOf(last_);
      }
      last_fall_ts_ = ts;
    } else if (value > last_[member]) {
      fall_ts_ = -1;
    }
    last_[member] = value;
  }

  int64_t EndTs(const ProcessRow& process, int64_t trace_end) const {
    const bool is_torn_down =
        fall_ts_ >= 0 &&
        (process.end_ts ? SizeOf(last_) <= size_before_fall_ / 10 : SizeOf(last_) == 0);
    return std::max(first_ts, is_torn_down ? fall_ts_ - 1 : process.end_ts.value_or(trace_end));
  }

  int64_t first_ts = 0;
  Members first{};

 private:
  std::array<bool, kMemoryCounters.size()> is_seen_{};
  Members last_{};
  int64_t fall_ts_ = -1;
  int64_t last_fall_ts_ = 0;
  int64_t size_before_fall_ = 0;
};

// Follows a curve whose extent is known.
class Curve {
 public:
  Curve(uint32_t upid, const Extent& extent, const TraceModel& trace) {
    const ProcessRow& process = trace.processes[upid];
    if (process.start_ts.value_or(-1) < trace.start_ts) values_ = extent.first;
    size_ = high_ = low_ = SizeOf(values_);
    summary_ = {.upid = upid,
                .start_ts = extent.first_ts,
                .end_ts = extent.EndTs(process, trace.end_ts),
                .start_size = size_,
                .peak_size = size_,
                .peak_rss = RssOf(values_),
                .peak_ts = extent.first_ts,
                .peaks = values_};
    window_length_ = (summary_.end_ts - summary_.start_ts) / static_cast<int64_t>(kWindows) + 1;
    windows_[0] = {size_, size_};
  }

  void Add(int64_t ts, size_t member, int64_t value) {
    if (ts > summary_.end_ts) return;
    AdvanceTo(ts);
    values_[member] = value;
    size_ = SizeOf(values_);
    summary_.peaks[member] = std::max(summary_.peaks[member], value);
    summary_.peak_size = std::max(summary_.peak_size, size_);
    if (RssOf(values_) > summary_.peak_rss) {
      summary_.peak_rss = RssOf(values_);
      summary_.peak_ts = ts;
    }
    windows_[window_].floor = std::min(windows_[window_].floor, size_);
    windows_[window_].ceiling = std::max(windows_[window_].ceiling, size_);
    CountSwings();
  }

  ProcessMemory Finish() {
    while (window_ + 1 < kWindows) windows_[++window_] = {size_, size_};
    summary_.end_size = size_;
    // A leak may begin late.
    for (const size_t count : {kWindows, kWindows / 2, kWindows / 4}) {
      if (!summary_.leak_rate) summary_.leak_rate = LeakRateOverLast(count);
    }
    summary_.pattern = Classify();
    return summary_;
  }

 private:
  struct Window {
    int64_t floor;
    int64_t ceiling;
  };

  void AdvanceTo(int64_t ts) {
    while (window_ + 1 < kWindows &&
           ts - summary_.start_ts >= static_cast<int64_t>(window_ + 1) * window_length_)
      windows_[++window_] = {size_, size_};
  }

  int64_t LeastSwing() const { return std::max(kLeastChange, high_ / 10); }

  void CountSwings() {
    if (is_rising_) {
      high_ = std::max(high_, size_);
      if (high_ - size_ < LeastSwing()) return;
      ++falls_;
      is_rising_ = false;
      low_ = size_;
    } else {
      low_ = std::min(low_, size_);
      if (size_ - low_ < LeastSwing()) return;
      is_rising_ = true;
      high_ = size_;
    }
  }

  // A leak raises the floor under the curve in every part of its time, past anything before. The
  // first part is left out: every program grows as it starts.
  std::optional<int64_t> LeakRateOverLast(size_t count) const {
    constexpr size_t kParts = 5;
    constexpr double kLeastSeconds = 2;
    const double seconds = static_cast<double>(window_length_) * count / kNanosPerSecond;
    if (seconds < kLeastSeconds) return std::nullopt;
    std::array<int64_t, kParts> floors{};
    for (size_t part = 0; part < kParts; ++part)
      floors[part] = std::ranges::min(std::span(windows_).last(count).subspan(part * count / kParts,
                                                                              count / kParts),
                                      {}, &Window::floor)
                         .floor;
    const int64_t rise = floors.back() - floors[1];
    if (rise < std::max(kLeastChange / 2, floors[1] / 200)) return std::nullopt;
    for (size_t part = 2; part < kParts; ++part) {
      if (floors[part] - floors[part - 1] < rise / 10) return std::nullopt;
    }
    for (const Window& earlier : std::span(windows_).first(kWindows - count)) {
      if (earlier.ceiling >= floors.back()) return std::nullopt;
    }
    return static_cast<int64_t>(rise / (seconds * (kParts - 2) / kParts));
  }

  MemoryPattern Classify() const {
    if (summary_.leak_rate) return MemoryPattern::kLeak;
    if (falls_ >= 2) return MemoryPattern::kSawtooth;
    const int64_t least = std::max(kLeastChange, summary_.peak_size / 10);
    if (summary_.peak_size - std::max(summary_.start_size, size_) >= least)
      return MemoryPattern::kSpike;
    if (summary_.start_size - size_ >= least) return MemoryPattern::kShrank;
    const int64_t settled =
        summary_.start_size == 0 ? windows_[kWindows / 5].floor : summary_.start_size;
    return size_ - settled >= least ? MemoryPattern::kGrew : MemoryPattern::kSteady;
  }

  ProcessMemory summary_;
  Members values_{};
  int64_t size_;
  int64_t window_length_;
  std::array<Window, kWindows> windows_{};
  size_t window_ = 0;
  bool is_rising_ = true;
  int64_t high_;
  int64_t low_;
  int falls_ = 0;
};

// Its buffers fill as it records, which looks just like a leak.
bool IsRecorder(std::string_view name) {
  name.remove_prefix(name.rfind('/') + 1);
  return name == "tracerd" || name == "tracerd-probes" || name == "traced" ||
         name == "traced_probes";
}

struct TrackUse {
  uint32_t curve = kNone;
  uint32_t member = 0;
};

template <typename Follower>
void Follow(const TraceModel& trace, const std::vector<TrackUse>& uses,
            std::vector<Follower>* followers) {
  // Keeps the sums in range, whatever a trace says.
  constexpr double kLargest = 0x1p60;
  for (const CounterRow& row : trace.counters) {
    const TrackUse use = uses[row.track];
    if (use.curve != kNone)
      (*followers)[use.curve].Add(
          std::max<int64_t>(row.ts, 0), use.member,
          row.value > 0 ? static_cast<int64_t>(std::min(row.value, kLargest)) : 0);
  }
}

}  // namespace

std::string_view NameOf(MemoryPattern pattern) {
  constexpr std::string_view kNames[] = {"steady", "leak",   "sawtooth", "spike",
                                         "grew",   "shrank", "recorder"};
  return kNames[static_cast<size_t>(pattern)];
}

std::vector<ProcessMemory> SummarizeProcessMemory(const TraceModel& trace) {
  std::vector<TrackUse> uses(trace.tracks.size());
  std::vector<uint32_t> curve_of(trace.processes.size(), kNone);
  std::vector<uint32_t> upids;
  for (size_t id = 0; id < trace.tracks.size(); ++id) {
    const TrackRow& track = trace.tracks[id];
    const auto* const member = std::ranges::find(kMemoryCounters, trace.strings[track.name]);
    if (trace.strings[track.type] != "process_memory" || member == kMemoryCounters.end()) continue;
    uint32_t& curve = curve_of[track.owner.id];
    if (curve == kNone) {
      curve = upids.size();
      upids.push_back(track.owner.id);
    }
    uses[id] = {curve, static_cast<uint32_t>(member - kMemoryCounters.begin())};
  }
  std::vector<Extent> extents(upids.size());
  Follow(trace, uses, &extents);
  std::vector<Curve> curves;
  curves.reserve(upids.size());
  for (size_t i = 0; i < upids.size(); ++i) curves.emplace_back(upids[i], extents[i], trace);
  Follow(trace, uses, &curves);
  std::vector<ProcessMemory> summaries;
  for (const uint32_t curve : curve_of) {
    if (curve == kNone) continue;
    ProcessMemory& summary = summaries.emplace_back(curves[curve].Finish());
    if (IsRecorder(trace.strings[trace.processes[summary.upid].name])) {
      summary.pattern = MemoryPattern::kRecorder;
      summary.leak_rate.reset();
    }
  }
  return summaries;
}

}  // namespace tracerd
