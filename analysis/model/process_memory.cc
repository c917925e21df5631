#include "analysis/model/process_memory.h"

#include <algorithm>
#include <memory>
#include <span>

#include "base/clock.h"

namespace tracerd {
namespace {

// Less is an allocator's noise.
constexpr int64_t kLeastChange = 2 << 20;
constexpr size_t kWindows = 20;

// Learns where a curve ends.
class Extent {
 public:
  void Add(int64_t ts, const Holding& holding) {
    // A fall that pauses for longer is not one teardown.
    constexpr int64_t kLongestPause = 250 * kNanosPerMilli;
    if (holding.Size() < size_) {
      if (fall_ts_ < 0 || ts - last_fall_ts_ > kLongestPause) {
        fall_ts_ = ts;
        size_before_fall_ = size_;
      }
      last_fall_ts_ = ts;
    } else if (holding.Size() > size_) {
      fall_ts_ = -1;
    }
    size_ = holding.Size();
  }

  // The events of old kernels don't mark a teardown. There it is the last fall, if that is steep.
  int64_t EndTs(const ProcessRow& process, int64_t trace_end) const {
    // Newer kernels tell of an exit before its teardown, and older ones after.
    if (process.teardown_ts)
      return std::min(*process.teardown_ts, process.end_ts.value_or(INT64_MAX)) - 1;
    const bool is_torn_down =
        fall_ts_ >= 0 && (process.end_ts ? size_ <= size_before_fall_ / 10 : size_ == 0);
    return is_torn_down ? fall_ts_ - 1 : process.end_ts.value_or(trace_end);
  }

 private:
  int64_t size_ = 0;
  int64_t fall_ts_ = -1;
  int64_t last_fall_ts_ = 0;
  int64_t size_before_fall_ = 0;
};

// Follows a curve whose extent is known.
class Curve {
 public:
  Curve(uint32_t upid, int64_t start_ts, int64_t end_ts, int64_t start_size)
      : summary_{.upid = upid,
                 .start_ts = start_ts,
                 .end_ts = end_ts,
                 .start_size = start_size,
                 .peak_ts = start_ts},
        size_(start_size),
        window_length_((end_ts - start_ts) / static_cast<int64_t>(kWindows) + 1),
        high_(start_size),
        low_(start_size) {
    windows_[0] = {size_, size_};
  }

  void Add(int64_t ts, const Holding& holding) {
    if (ts > summary_.end_ts) return;
    AdvanceTo(ts);
    size_ = holding.Size();
    RaisePeaks(ts, holding);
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

  void RaisePeaks(int64_t ts, const Holding& holding) {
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

// Leaves out what a process held before its last `exec`.
void ReplayLastPrograms(const TraceModel& trace, const HoldingHandler& on_change) {
  ReplayMemory(trace, [&](int64_t ts, uint32_t upid, const Holding& holding) {
    if (!holding.is_before_exec) on_change(ts, upid, holding);
  });
}

}  // namespace

std::string_view NameOf(MemoryPattern pattern) {
  constexpr std::string_view kNames[] = {"steady", "leak",   "sawtooth", "spike",
                                         "grew",   "shrank", "recorder"};
  return kNames[static_cast<size_t>(pattern)];
}

std::vector<ProcessMemory> SummarizeProcessMemory(const TraceModel& trace) {
  std::vector<Extent> extents(trace.processes.size());
  ReplayLastPrograms(trace, [&](int64_t ts, uint32_t upid, const Holding& holding) {
    extents[upid].Add(ts, holding);
  });
  std::vector<std::unique_ptr<Curve>> curves(trace.processes.size());
  ReplayLastPrograms(trace, [&](int64_t ts, uint32_t upid, const Holding& holding) {
    if (curves[upid] == nullptr) {
      const ProcessRow& process = trace.processes[upid];
      const int64_t end_ts = std::max(ts, extents[upid].EndTs(process, trace.end_ts));
      curves[upid] =
          std::make_unique<Curve>(upid, ts, end_ts, process.exec_ts ? 0 : holding.Size());
    }
    curves[upid]->Add(ts, holding);
  });
  std::vector<ProcessMemory> summaries;
  for (const std::unique_ptr<Curve>& curve : curves) {
    if (curve == nullptr) continue;
    ProcessMemory& summary = summaries.emplace_back(curve->Finish());
    if (IsRecorder(trace.strings[trace.processes[summary.upid].name])) {
      summary.pattern = MemoryPattern::kRecorder;
      summary.leak_rate.reset();
    }
  }
  return summaries;
}

}  // namespace tracerd
