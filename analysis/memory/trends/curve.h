// Follows one program of one process from its start to its end: its peaks, its swings and its
// shape.

#ifndef TRACERD_ANALYSIS_MEMORY_TRENDS_CURVE_H_
#define TRACERD_ANALYSIS_MEMORY_TRENDS_CURVE_H_

#include <array>
#include <cstdint>
#include <optional>

#include "analysis/memory/kills/kill.h"
#include "analysis/memory/trends/outline.h"
#include "analysis/memory/trends/rise.h"
#include "analysis/model/window.h"

namespace tracerd {

// docs/report.md says what each means, and how the rule for a leak was tested.
enum class MemoryPattern { kSteady, kLeak, kGrowing, kSawtooth, kSpike, kGrew, kShrank, kRecorder };

std::string_view NameOf(MemoryPattern pattern);

// Of a process's last program, from its `exec` to the moment before its address space is torn
// down. Sizes and shares are those of Holding. A forked child starts with the size it inherited.
struct ProcessMemory {
  // Otherwise only its RSS is known, or only its files.
  bool has_size() const {
    return peaks[Holding::kAnon] || peaks[Holding::kShmem] || peaks[Holding::kSwap];
  }

  uint32_t upid = kNone;
  int64_t start_ts = 0;
  int64_t end_ts = 0;
  int64_t start_size = 0;
  int64_t end_size = 0;
  int64_t peak_size = 0;
  int64_t peak_rss = 0;
  int64_t peak_ts = 0;
  // Only the kernel's mark tells of its peak of RSS, which came at some time before `peak_ts`.
  bool has_unseen_peak = false;
  int64_t peak_share = 0;
  // RSS, less what is in other processes' shares.
  int64_t peak_own_rss = 0;
  // The highest that a poll saw.
  std::optional<int64_t> peak_pss;
  // Empty for a kind that was never seen.
  std::array<std::optional<int64_t>, kPageKinds> peaks;
  MemoryPattern pattern = MemoryPattern::kSteady;
  // The pattern that it has if its rise is left aside.
  MemoryPattern shape = MemoryPattern::kSteady;
  Fate fate = Fate::kRunning;
  // Set for kLeak and kGrowing.
  std::optional<Rise> rise;
  // For kGrowing: how long a recording would tell whether it leaks, in whole minutes.
  std::optional<int64_t> settling_duration;
};

class MemoryCurve {
 public:
  // Its sizes are gains, so what turns out to have been found is no step in the curve.
  struct Point {
    int64_t ts = 0;
    int64_t size = 0;
    int64_t shmem = 0;
    int64_t virtual_size = 0;
    // How often it has given memory back so far.
    int falls = 0;
  };

  // With `starts_empty`, its program has just been executed.
  MemoryCurve(uint32_t upid, int64_t ts, const Holding& first, bool starts_empty);

  void Add(int64_t ts, const Holding& holding);
  // Nothing after this is a part of it, unless it goes on.
  void Stop(int64_t ts) { stop_ts_ = std::min(stop_ts_.value_or(ts), ts); }

  // `end_ts` is the process's, if it has ended. It knows nothing of rises and leaks.
  ProcessMemory Summarize(const Window& window, Fate fate, std::optional<int64_t> end_ts) const;
  // `summary` is its own.
  std::optional<Rise> FindRise(const ProcessMemory& summary, bool counts_shmem) const;
  const Point& At(int64_t ts) const { return *outline_.At(ts); }
  const Holding& latest() const { return latest_; }

 private:
  void RaisePeaks(int64_t ts, const Holding& holding);
  void CountSwings(int64_t size);
  std::optional<int64_t> GuessTeardown(std::optional<int64_t> end_ts) const;
  int64_t SkipLastMoments(int64_t end_ts, Fate fate) const;
  MemoryPattern FindShape(const ProcessMemory& summary) const;
  int64_t found() const { return latest_.Size() - latest_.Gain(); }

  ProcessMemory summary_;
  Outline<Point> outline_;
  Holding latest_;
  int64_t start_gain_;
  int64_t most_rss_;
  std::optional<int64_t> stop_ts_;

  bool is_rising_ = true;
  int64_t high_;
  int64_t low_;
  int falls_ = 0;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_TRENDS_CURVE_H_
