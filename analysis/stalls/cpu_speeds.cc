#include "analysis/stalls/cpu_speeds.h"

#include <algorithm>
#include <set>

#include "analysis/model/android.h"

namespace tracerd {

CpuSpeeds::CpuSpeeds(const TraceModel& trace) {
  std::map<int, std::set<double>> speeds_seen;
  for (const CounterRow row : trace.counters) {
    const TrackRow& track = trace.tracks[row.track];
    if (track.owner.kind != Owner::Kind::kCpu || trace.strings[track.name] != "cpufreq") continue;
    // Beyond any clock, and beyond what a mean can hold.
    constexpr double kMostKhz = 1e9;
    if (!(row.value > 0 && row.value < kMostKhz)) continue;
    steps_[static_cast<int>(track.owner.id)].push_back({row.ts, row.value});
    speeds_seen[static_cast<int>(track.owner.id)].insert(row.value);
  }
  double fastest = 0;
  for (const auto& [cpu, speeds] : speeds_seen) {
    fastest = std::max(fastest, *speeds.rbegin());
    const bool is_like_last = !clusters_.empty() && clusters_.back().last_cpu == cpu - 1 &&
                              speeds_seen.at(cpu - 1) == speeds;
    if (!is_like_last) clusters_.push_back({.first_cpu = cpu});
    clusters_.back().last_cpu = cpu;
  }
  // Phones number their small cores first.
  if (IsFromAndroid(trace) && speeds_seen.contains(0))
    clusters_.front().is_small = *speeds_seen.at(0).rbegin() < fastest;
}

const CpuCluster* CpuSpeeds::FindCluster(int cpu) const {
  const auto found = std::ranges::lower_bound(clusters_, cpu, {}, &CpuCluster::last_cpu);
  return found == clusters_.end() || found->first_cpu > cpu ? nullptr : &*found;
}

void CpuSpeeds::Add(int cpu, TimeRange range, SpeedSum* sum) const {
  const auto found = steps_.find(cpu);
  if (found == steps_.end()) return;
  const std::vector<Step>& steps = found->second;
  auto step = std::ranges::upper_bound(steps, range.ts, {}, &Step::ts);
  if (step != steps.begin()) --step;
  for (; step != steps.end() && step->ts < range.end; ++step) {
    const int64_t end = step + 1 == steps.end() ? range.end : step[1].ts;
    const auto dur = static_cast<double>(range.Within({step->ts, end}).dur());
    sum->khz_by_dur += step->khz * dur;
    sum->dur += dur;
  }
}

}  // namespace tracerd
