#include "analysis/memory/trends/leaks.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "analysis/memory/thresholds.h"

namespace tracerd {
namespace {

int64_t LifeOf(const ProcessMemory& process) { return process.end_ts - process.start_ts; }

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
  if (process->fate == Fate::kKilled)
    needed = std::min(needed, DurationNeeded(rise, kFatalLeakEvidence));
  process->rise = rise;
  if (static_cast<double>(rise.duration) >= needed) {
    process->pattern = MemoryPattern::kLeak;
    return;
  }
  process->pattern = MemoryPattern::kGrowing;
  // Twice what the rule needs, and twice what was recorded, so that the process has time to level
  // off.
  constexpr double kMostMinutes = 1e6;
  const double longer = 2 * std::max(needed, static_cast<double>(LifeOf(*process)));
  const double minutes = std::ceil(std::min(longer / kMinute, kMostMinutes));
  process->settling_duration = static_cast<int64_t>(minutes) * kMinute;
}

}  // namespace

bool IsRecorder(std::string_view program) {
  return program == "tracerd" || program == "tracerd-probes" || program == "traced" ||
         program == "traced_probes";
}

void ProcessTrends::Change(int64_t ts, uint32_t upid, const Holding& holding) {
  if (holding.is_before_exec || holding.has_ended) return;
  auto curve = curves_.find(upid);
  if (curve == curves_.end() || curve->second.latest().exec_ts != holding.exec_ts) {
    const bool starts_empty = holding.exec_ts == ts;
    curve = curves_.insert_or_assign(upid, MemoryCurve(upid, ts, holding, starts_empty)).first;
  }
  curve->second.Add(ts, holding);
}

void ProcessTrends::Stop(int64_t ts, uint32_t upid) {
  if (const auto curve = curves_.find(upid); curve != curves_.end()) curve->second.Stop(ts);
}

void ProcessTrends::Poll(const LedgerSample& machine) {
  if (machine.has[Category::kShmem])
    machine_shmem_.Add({machine.ts, machine.sizes[Category::kShmem]});
}

std::optional<ProcessMemory> ProcessTrends::End(int64_t ts, uint32_t upid, Fate fate) {
  const auto curve = curves_.extract(upid);
  if (!curve) return std::nullopt;
  const ProcessMemory process = Judge(curve.mapped(), fate, ts);
  if (fate == Fate::kFinished) RememberRun(curve.mapped(), process);
  return process;
}

void ProcessTrends::Reconsider(ProcessMemory* process) const {
  if (!process->rise || !IsLikeFinishedRuns(*process)) return;
  process->pattern = process->shape;
  process->rise.reset();
  process->settling_duration.reset();
}

std::vector<ProcessMemory> ProcessTrends::SummarizeLiving(
    const std::function<Fate(uint32_t)>& fate_of) const {
  std::vector<ProcessMemory> processes;
  for (const auto& [upid, curve] : curves_) processes.push_back(Judge(curve, fate_of(upid), {}));
  return processes;
}

ProcessMemory ProcessTrends::Judge(const MemoryCurve& curve, Fate fate,
                                   std::optional<int64_t> end_ts) const {
  ProcessMemory process = curve.Summarize(window_, fate, end_ts);
  if (IsRecorder(trace_.ProgramOf(process.upid))) {
    process.pattern = MemoryPattern::kRecorder;
  } else if (process.fate != Fate::kFinished && LifeOf(process) >= kLeastRiseDuration) {
    const std::optional<Rise> rise = curve.FindRise(process, MakesNewShmem(curve, process));
    if (rise && !IsLikeFinishedRuns(process)) JudgeRise(*rise, &process);
  }
  return process;
}

// To read a file that is in shared memory already raises a process's RSS, and takes nothing from
// the machine. So the machine's shared memory must have grown too, and not just for someone else.
bool ProcessTrends::MakesNewShmem(const MemoryCurve& curve, const ProcessMemory& process) const {
  const int64_t halfway_ts = process.start_ts + LifeOf(process) / 2;
  const MemoryCurve::Point& halfway = curve.At(halfway_ts);
  const MemoryCurve::Point& end = curve.At(process.end_ts);
  const int64_t mapped = end.shmem - halfway.shmem;
  if (mapped <= 0 || machine_shmem_.points.empty()) return mapped <= 0;

  // The machine's growth in all, and at its median pace, which one large file does not change.
  std::array<int64_t, 9> slices{};
  const int64_t length = (process.end_ts - halfway_ts) / std::ssize(slices);
  int64_t in_all = 0;
  for (int64_t slice = 0; slice < std::ssize(slices); ++slice) {
    const int64_t ts = halfway_ts + slice * length;
    slices[slice] = machine_shmem_.At(ts + length)->size - machine_shmem_.At(ts)->size;
    in_all += slices[slice];
  }
  std::ranges::sort(slices);
  const bool maps_more = end.virtual_size - halfway.virtual_size >= mapped / 2;
  const auto accounts_for_it = [&](int64_t machine_growth) {
    const double ratio = static_cast<double>(machine_growth) / static_cast<double>(mapped);
    return maps_more ? ratio >= 0.5 : ratio >= 0.8 && ratio <= 1.25;
  };
  return accounts_for_it(in_all) || accounts_for_it(slices[slices.size() / 2] * std::ssize(slices));
}

void ProcessTrends::RememberRun(const MemoryCurve& curve, const ProcessMemory& process) {
  constexpr size_t kMostRuns = 32;
  const bool can_match_a_rise =
      process.peak_size >= kLeastProcessChange / 2 && LifeOf(process) >= kLeastRiseDuration / 2;
  if (curve.latest().is_older || !can_match_a_rise) return;
  std::vector<ProcessMemory>& runs = finished_runs_[trace_.processes[process.upid].program];
  runs.push_back(process);
  if (runs.size() <= kMostRuns) return;
  runs.erase(std::ranges::min_element(runs, {}, [](const ProcessMemory& run) {
    return static_cast<double>(run.peak_size) * static_cast<double>(LifeOf(run));
  }));
}

// Whether other runs of its program came near its size and its age, and then finished, as when the
// end of a trace catches one compiler of many. One such run is enough if it had the same arguments.
bool ProcessTrends::IsLikeFinishedRuns(const ProcessMemory& process) const {
  const ProcessRow& row = trace_.processes[process.upid];
  const auto runs = finished_runs_.find(row.program);
  if (runs == finished_runs_.end() || row.program == StringId::kNull ||
      process.fate == Fate::kKilled)
    return false;
  int similar_runs = 0;
  for (const ProcessMemory& other : runs->second) {
    const ProcessRow& other_row = trace_.processes[other.upid];
    // A forked worker is a run too, but what it inherited shows nothing.
    const bool grew_as_much =
        other.peak_size - other.start_size >= (process.peak_size - process.start_size) / 2;
    const bool came_near =
        other.peak_size >= process.peak_size / 2 && LifeOf(other) >= LifeOf(process) / 2;
    if (!came_near || (!other_row.exec_ts && !grew_as_much)) continue;
    if (other_row.display_name == row.display_name && other_row.cmdline == row.cmdline) return true;
    ++similar_runs;
  }
  return similar_runs >= 2;
}

}  // namespace tracerd
