#include "analysis/model/process_memory.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>

#include "analysis/model/memory_curve.h"
#include "base/clock.h"

namespace tracerd {
namespace {

// A rise is a leak once it is this long and this large.
constexpr int64_t kLeakDuration = 30 * kNanosPerSecond;
constexpr int64_t kLeakSize = 4 << 20;
constexpr int64_t kLeakPercent = 10;
// One that ended in a kill for memory has shown where it leads.
constexpr int64_t kFatalLeakDuration = 10 * kNanosPerSecond;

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

  bool is_emptied() const { return fall_ts_ >= 0 && size_ == 0; }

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

// Leaves out what a process held before its last `exec`.
void ReplayLastPrograms(const TraceModel& trace, const HoldingHandler& on_change) {
  ReplayMemory(trace, [&](int64_t ts, uint32_t upid, const Holding& holding) {
    if (!holding.is_before_exec) on_change(ts, upid, holding);
  });
}

// By upid. Null for a process of whose memory nothing is known.
std::vector<std::unique_ptr<MemoryCurve>> FollowCurves(const TraceModel& trace,
                                                       const std::vector<Extent>& extents) {
  std::vector<std::unique_ptr<MemoryCurve>> curves(trace.processes.size());
  ReplayLastPrograms(trace, [&](int64_t ts, uint32_t upid, const Holding& holding) {
    if (curves[upid] == nullptr) {
      const ProcessRow& process = trace.processes[upid];
      const int64_t end_ts = std::max(ts, extents[upid].EndTs(process, trace.end_ts));
      const int64_t start_size = process.exec_ts ? 0 : holding.Size();
      curves[upid] = std::make_unique<MemoryCurve>(upid, ts, end_ts, start_size);
    }
    curves[upid]->Add(ts, holding);
  });
  return curves;
}

// `Shmem` in /proc/meminfo.
class MachineShmem {
 public:
  explicit MachineShmem(const TraceModel& trace) {
    const auto track = std::ranges::find_if(trace.tracks, [&](const TrackRow& each) {
      return trace.strings[each.type] == "meminfo" && trace.strings[each.name] == "Shmem";
    });
    if (track == trace.tracks.end()) return;
    for (const CounterRow& row : trace.counters) {
      if (row.track == track - trace.tracks.begin()) sizes_[row.ts] = row.value;
    }
  }

  // Zero if it was not recorded.
  double GrowthBetween(int64_t start_ts, int64_t end_ts) const {
    return sizes_.empty() ? 0 : At(end_ts) - At(start_ts);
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
  const double machine_to_process =
      machine.GrowthBetween(halfway_ts, process.end_ts) / static_cast<double>(late.shmem);
  const bool maps_more = late.virtual_size >= late.shmem / 2;
  return maps_more ? machine_to_process >= 0.5
                   : machine_to_process >= 0.8 && machine_to_process <= 1.25;
}

// Its buffers fill as it records, which looks just like a leak.
bool IsRecorder(std::string_view program) {
  return program == "tracerd" || program == "tracerd-probes" || program == "traced" ||
         program == "traced_probes";
}

// Twice what the rule needs, so that the process has time to level off.
int64_t SettlingDuration(const Rise& rise, int64_t least_size) {
  constexpr int64_t kMinute = 60 * kNanosPerSecond;
  constexpr double kMostMinutes = 1e6;
  const auto duration = static_cast<double>(rise.duration);
  const double until_large = duration * static_cast<double>(least_size) / rise.size();
  const double minutes = 2 * std::max<double>(until_large, kLeakDuration) / kMinute;
  return static_cast<int64_t>(std::ceil(std::min(minutes, kMostMinutes))) * kMinute;
}

void JudgeRise(const Rise& rise, ProcessMemory* process) {
  const bool was_killed = process->fate == Fate::kKilledForMemory;
  const int64_t least_size = std::max(kLeakSize, rise.from / 100 * kLeakPercent);
  const bool is_leak = rise.size() >= least_size &&
                       rise.duration >= (was_killed ? kFatalLeakDuration : kLeakDuration);
  process->rise = rise;
  process->pattern = is_leak ? MemoryPattern::kLeak : MemoryPattern::kGrowing;
  if (!is_leak) process->settling_duration = SettlingDuration(rise, least_size);
}

// For each program, the largest size at which a run of it finished.
std::map<StringId, int64_t> LargestFinishedRuns(const TraceModel& trace,
                                                const std::vector<ProcessMemory>& processes) {
  std::map<StringId, int64_t> largest;
  for (const ProcessMemory& process : processes) {
    const ProcessRow& row = trace.processes[process.upid];
    if (process.fate != Fate::kFinished || !row.exec_ts || row.program == StringId::kNull) continue;
    largest[row.program] = std::max(largest[row.program], process.peak_size);
  }
  return largest;
}

}  // namespace

std::string_view NameOf(MemoryPattern pattern) {
  constexpr std::string_view kNames[] = {"steady", "leak", "growing", "sawtooth",
                                         "spike",  "grew", "shrank",  "recorder"};
  return kNames[static_cast<size_t>(pattern)];
}

std::vector<ProcessMemory> SummarizeProcessMemory(const TraceModel& trace) {
  std::vector<Extent> extents(trace.processes.size());
  ReplayLastPrograms(trace, [&](int64_t ts, uint32_t upid, const Holding& holding) {
    extents[upid].Add(ts, holding);
  });
  const std::vector<std::unique_ptr<MemoryCurve>> curves = FollowCurves(trace, extents);
  const std::vector<Fate> fates = FindFates(trace);
  std::vector<ProcessMemory> processes;
  for (const std::unique_ptr<MemoryCurve>& curve : curves) {
    if (curve == nullptr) continue;
    ProcessMemory& process = processes.emplace_back(curve->Finish());
    process.fate = fates[process.upid];
    // It was seen to be torn down, in a trace that has no exits.
    if (process.fate == Fate::kRunning && extents[process.upid].is_emptied())
      process.fate = Fate::kFinished;
  }

  const MachineShmem machine_shmem(trace);
  std::map<StringId, int64_t> largest_finished = LargestFinishedRuns(trace, processes);
  for (ProcessMemory& process : processes) {
    const ProcessRow& row = trace.processes[process.upid];
    if (IsRecorder(trace.strings[row.program])) {
      process.pattern = MemoryPattern::kRecorder;
      continue;
    }
    // Such as a compiler that the end of the trace caught, after others like it had finished.
    const bool is_like_a_finished_run = process.fate != Fate::kKilledForMemory &&
                                        process.peak_size <= 2 * largest_finished[row.program];
    if (process.fate == Fate::kFinished || is_like_a_finished_run) continue;
    const MemoryCurve& curve = *curves[process.upid];
    const bool starts_in_trace = row.exec_ts || row.start_ts >= trace.start_ts;
    if (const std::optional<Rise> rise =
            curve.FindRise(MakesNewShmem(curve, process, machine_shmem), starts_in_trace))
      JudgeRise(*rise, &process);
  }
  return processes;
}

}  // namespace tracerd
