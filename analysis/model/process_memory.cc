#include "analysis/model/process_memory.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <memory>
#include <utility>

#include "analysis/model/focused_replay.h"
#include "analysis/model/memory_curve.h"
#include "analysis/model/unmapped_shmem.h"
#include "base/clock.h"

namespace tracerd {
namespace {

// A rise is a leak once it is as long and as large as one of these says. Collectors and compilers
// add a tenth for a minute or so, but seldom a half, or for longer.
struct LeakEvidence {
  int64_t duration;
  // Of the size at which it began.
  int64_t percent;
};
constexpr LeakEvidence kLeakEvidence[] = {{30 * kNanosPerSecond, 50}, {120 * kNanosPerSecond, 10}};
// One that ended in a kill for memory has shown where it leads.
constexpr LeakEvidence kFatalLeakEvidence = {10 * kNanosPerSecond, 10};
constexpr int64_t kLeastLeakSize = 4 << 20;

// Learns where a curve ends.
class Extent {
 public:
  void Add(int64_t ts, const Holding& holding) {
    // A fall that pauses for longer is not one teardown.
    constexpr int64_t kLongestPause = 250 * kNanosPerMilli;
    if (!start_ts_) start_ts_ = ts;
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
    NoteLevel(ts);
  }

  std::optional<int64_t> start_ts() const { return start_ts_; }
  bool is_emptied() const { return fall_ts_ >= 0 && size_ == 0; }

  // Python and C++ programs free their memory on the way out. So the curve of one that has ended
  // stops where it last held the most of its last moments.
  int64_t EndTs(const ProcessRow& process, Fate fate, int64_t start_ts, int64_t trace_end) const {
    const int64_t end_ts = KernelsTeardownTs(process, trace_end);
    if (fate == Fate::kRunning) return end_ts;
    const int64_t life = end_ts - start_ts;
    const int64_t last_moments = fate == Fate::kStopped
                                     ? std::min<int64_t>(5 * kNanosPerSecond, life / 5)
                                     : std::min<int64_t>(2 * kNanosPerSecond, life / 10);
    const auto highest = std::ranges::find_if(
        levels_, [&](const Level& level) { return level.left_ts > end_ts - last_moments; });
    if (highest == levels_.end()) return end_ts;
    return std::clamp(highest->first_fall_ts - 1, end_ts - std::max<int64_t>(last_moments, 0),
                      end_ts);
  }

 private:
  // A size that it has not reached again.
  struct Level {
    int64_t size;
    int64_t first_fall_ts = INT64_MAX;
    // When the size was last near it.
    int64_t left_ts = INT64_MAX;
  };

  void NoteLevel(int64_t ts) {
    while (!levels_.empty() && levels_.back().size <= size_) levels_.pop_back();
    if (!levels_.empty()) levels_.back().first_fall_ts = std::min(levels_.back().first_fall_ts, ts);
    // Coarse steps keep the list short.
    if (!levels_.empty() && size_ > levels_.back().size / 32 * 31) {
      levels_.back().left_ts = INT64_MAX;
      return;
    }
    if (!levels_.empty()) levels_.back().left_ts = std::min(levels_.back().left_ts, ts);
    levels_.push_back({size_});
  }

  // The events of old kernels don't mark it. There it is the last fall, if that is steep.
  int64_t KernelsTeardownTs(const ProcessRow& process, int64_t trace_end) const {
    // Newer kernels tell of an exit before its teardown, and older ones after.
    if (process.teardown_ts)
      return std::min(*process.teardown_ts, process.end_ts.value_or(INT64_MAX)) - 1;
    const bool is_torn_down =
        fall_ts_ >= 0 && (process.end_ts ? size_ <= size_before_fall_ / 10 : size_ == 0);
    return is_torn_down ? fall_ts_ - 1 : process.end_ts.value_or(trace_end);
  }

  // From the largest down.
  std::vector<Level> levels_;
  std::optional<int64_t> start_ts_;
  int64_t size_ = 0;
  int64_t fall_ts_ = -1;
  int64_t last_fall_ts_ = 0;
  int64_t size_before_fall_ = 0;
};

// Leaves out what a process held before its last `exec`.
void ReplayLastPrograms(const TraceModel& trace, const HoldingHandler& on_change) {
  ReplayMemoryInFocus(trace, [&](int64_t ts, uint32_t upid, const Holding& holding) {
    if (!holding.is_before_exec) on_change(ts, upid, holding);
  });
}

struct CurveEnd {
  int64_t ts = 0;
  bool is_emptied = false;
};

// By upid.
std::vector<CurveEnd> FindEnds(const TraceModel& trace, const std::vector<Fate>& fates) {
  std::vector<Extent> extents(trace.processes.size());
  ReplayLastPrograms(trace, [&](int64_t ts, uint32_t upid, const Holding& holding) {
    extents[upid].Add(ts, holding);
  });
  std::vector<CurveEnd> ends(extents.size());
  for (uint32_t upid = 0; upid < extents.size(); ++upid) {
    const Extent& extent = extents[upid];
    const std::optional<int64_t> start_ts = extent.start_ts();
    if (!start_ts) continue;
    const int64_t ts = extent.EndTs(trace.processes[upid], fates[upid], *start_ts, trace.end_ts);
    ends[upid] = {std::clamp(ts, *start_ts, trace.focus.to_ts), extent.is_emptied()};
  }
  return ends;
}

struct Curves {
  // Of the processes of whose memory anything is known, in the order of their upids.
  std::vector<ProcessMemory> summaries;
  // By upid. A process that finished may have none: a day has hundreds of thousands of those.
  std::vector<std::unique_ptr<MemoryCurve>> kept;
};

Curves FollowCurves(const TraceModel& trace, const std::vector<CurveEnd>& ends,
                    const std::vector<Fate>& fates) {
  std::vector<ProcessMemory> summaries(trace.processes.size());
  std::vector<std::unique_ptr<MemoryCurve>> curves(trace.processes.size());
  ReplayLastPrograms(trace, [&](int64_t ts, uint32_t upid, const Holding& holding) {
    const bool is_summed_up = summaries[upid].upid != kNone;
    if (is_summed_up) return;
    const bool finishes = fates[upid] == Fate::kFinished;
    std::unique_ptr<MemoryCurve>& curve = curves[upid];
    if (curve == nullptr) {
      const std::optional<int64_t> exec_ts = trace.processes[upid].exec_ts;
      const bool starts_empty = exec_ts && trace.focus.HasTime(*exec_ts);
      curve = std::make_unique<MemoryCurve>(upid, ts, ends[upid].ts,
                                            starts_empty ? 0 : holding.Size(), !finishes);
    }
    curve->Add(ts, holding);
    if (finishes && ts > ends[upid].ts) summaries[upid] = std::exchange(curve, nullptr)->Finish();
  });
  for (uint32_t upid = 0; upid < curves.size(); ++upid) {
    if (curves[upid] != nullptr) summaries[upid] = curves[upid]->Finish();
  }
  std::erase_if(summaries, [](const ProcessMemory& summary) { return summary.upid == kNone; });
  return {std::move(summaries), std::move(curves)};
}

// `Shmem` in /proc/meminfo.
class MachineShmem {
 public:
  explicit MachineShmem(const TraceModel& trace) {
    const std::optional<uint32_t> track = FindShmemTrack(trace);
    if (!track) return;
    for (const CounterRow& row : trace.counters) {
      if (row.track == track) sizes_[row.ts] = row.value;
    }
  }

  // Zero if it was not recorded.
  double GrowthBetween(int64_t start_ts, int64_t end_ts) const {
    return sizes_.empty() ? 0 : At(end_ts) - At(start_ts);
  }

  // The same at its median pace, which another process's one large file does not change.
  double SteadyGrowthBetween(int64_t start_ts, int64_t end_ts) const {
    std::array<double, 9> slices{};
    const int64_t length = (end_ts - start_ts) / std::ssize(slices);
    for (double& growth : slices) {
      growth = GrowthBetween(start_ts, start_ts + length);
      start_ts += length;
    }
    std::ranges::sort(slices);
    return slices[slices.size() / 2] * slices.size();
  }

 private:
  double At(int64_t ts) const {
    const auto next = sizes_.upper_bound(ts);
    return (next == sizes_.begin() ? next : std::prev(next))->second;
  }

  std::map<int64_t, double> sizes_;
};

// To read a file that is in shared memory already raises a process's RSS, and takes nothing from
// the machine. So the machine's shared memory must have grown too, and not just for someone else.
bool MakesNewShmem(const MemoryCurve& curve, const ProcessMemory& process,
                   const MachineShmem& machine) {
  const MemoryCurve::LateGrowth late = curve.GrowthInSecondHalf();
  if (late.shmem <= 0) return true;
  const int64_t halfway_ts = process.start_ts + (process.end_ts - process.start_ts) / 2;
  const bool maps_more = late.virtual_size >= late.shmem / 2;
  const auto accounts_for_it = [&](double machine_growth) {
    const double ratio = machine_growth / static_cast<double>(late.shmem);
    return maps_more ? ratio >= 0.5 : ratio >= 0.8 && ratio <= 1.25;
  };
  return accounts_for_it(machine.GrowthBetween(halfway_ts, process.end_ts)) ||
         accounts_for_it(machine.SteadyGrowthBetween(halfway_ts, process.end_ts));
}

// How long a rise must last, at its pace, to be such evidence.
double DurationNeeded(const Rise& rise, const LeakEvidence& evidence) {
  const int64_t size_needed = std::max(kLeastLeakSize, rise.from / 100 * evidence.percent);
  const double until_large = static_cast<double>(rise.duration) *
                             (static_cast<double>(size_needed) / static_cast<double>(rise.size()));
  return std::max(until_large, static_cast<double>(evidence.duration));
}

void JudgeRise(const Rise& rise, ProcessMemory* process) {
  double needed = std::numeric_limits<double>::infinity();
  for (const LeakEvidence& evidence : kLeakEvidence)
    needed = std::min(needed, DurationNeeded(rise, evidence));
  if (process->fate == Fate::kKilledForMemory)
    needed = std::min(needed, DurationNeeded(rise, kFatalLeakEvidence));
  process->rise = rise;
  if (static_cast<double>(rise.duration) >= needed) {
    process->pattern = MemoryPattern::kLeak;
    return;
  }
  process->pattern = MemoryPattern::kGrowing;
  // Twice what the rule needs, so that the process has time to level off.
  constexpr int64_t kMinute = 60 * kNanosPerSecond;
  constexpr double kMostMinutes = 1e6;
  const double minutes = std::ceil(std::min(2 * needed / kMinute, kMostMinutes));
  process->settling_duration = static_cast<int64_t>(minutes) * kMinute;
}

// Whether other runs of its program came near its size and its age, and then finished, as when the
// end of a trace catches one compiler of many. One such run is enough if it had the same arguments.
bool IsLikeFinishedRuns(const TraceModel& trace, const ProcessMemory& process,
                        const std::vector<ProcessMemory>& all) {
  const ProcessRow& row = trace.processes[process.upid];
  if (row.program == StringId::kNull || process.fate == Fate::kKilledForMemory) return false;
  int similar_runs = 0;
  for (const ProcessMemory& other : all) {
    const ProcessRow& other_row = trace.processes[other.upid];
    if (other_row.program != row.program || other.fate != Fate::kFinished) continue;
    // A forked worker is a run too, but what it inherited shows nothing.
    const bool grew_as_much =
        other_row.start_ts >= trace.start_ts &&
        other.peak_size - other.start_size >= (process.peak_size - process.start_size) / 2;
    if (!other_row.exec_ts && !grew_as_much) continue;
    const bool came_near = other.peak_size >= process.peak_size / 2 &&
                           other.end_ts - other.start_ts >= (process.end_ts - process.start_ts) / 2;
    if (!came_near) continue;
    if (other_row.display_name == row.display_name && other_row.cmdline == row.cmdline) return true;
    ++similar_runs;
  }
  return similar_runs >= 2;
}

}  // namespace

// Its buffers fill as it records, which looks just like a leak.
bool IsRecorder(std::string_view program) {
  return program == "tracerd" || program == "tracerd-probes" || program == "traced" ||
         program == "traced_probes";
}

std::string_view NameOf(MemoryPattern pattern) {
  constexpr std::string_view kNames[] = {"steady", "leak", "growing", "sawtooth",
                                         "spike",  "grew", "shrank",  "recorder"};
  return kNames[static_cast<size_t>(pattern)];
}

std::vector<ProcessMemory> SummarizeProcessMemory(const TraceModel& trace) {
  const std::vector<Fate> fates = FindFates(trace);
  const std::vector<CurveEnd> ends = FindEnds(trace, fates);
  Curves curves = FollowCurves(trace, ends, fates);
  std::vector<ProcessMemory> processes = std::move(curves.summaries);
  for (ProcessMemory& process : processes) {
    process.fate = fates[process.upid];
    // A death after the focus is not this stretch's outcome. A good end still clears the process.
    if (process.end_ts == trace.focus.to_ts && process.fate != Fate::kFinished)
      process.fate = Fate::kRunning;
    // It was seen to be torn down, in a trace that has no exits.
    if (process.fate == Fate::kRunning && ends[process.upid].is_emptied)
      process.fate = Fate::kFinished;
  }

  const MachineShmem machine_shmem(trace);
  for (ProcessMemory& process : processes) {
    const ProcessRow& row = trace.processes[process.upid];
    if (IsRecorder(trace.strings[row.program])) {
      process.pattern = MemoryPattern::kRecorder;
      continue;
    }
    if (process.fate == Fate::kFinished) continue;
    const MemoryCurve& curve = *curves.kept[process.upid];
    const bool starts_in_trace = row.exec_ts || row.start_ts >= trace.start_ts;
    const std::optional<Rise> rise =
        curve.FindRise(MakesNewShmem(curve, process, machine_shmem), starts_in_trace);
    if (rise && !IsLikeFinishedRuns(trace, process, processes)) JudgeRise(*rise, &process);
  }
  return processes;
}

}  // namespace tracerd
