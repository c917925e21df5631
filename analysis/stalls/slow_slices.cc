#include "analysis/stalls/slow_slices.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analysis/stalls/cpu_speeds.h"
#include "base/clock.h"
#include "base/strings.h"

namespace tracerd {
namespace {

using Reason = SlowSeries::Reason;

constexpr size_t kMostSeriesOfAReason = 8;
// Looking into a slice costs a pass over all others of that time.
constexpr size_t kMostSlicesLookedInto = 20;
constexpr int64_t kLeastLongSlice = 10 * kNanosPerMilli;

// Android's main threads and its render threads mark them so.
bool IsFrame(std::string_view name) {
  return name == "Choreographer#doFrame" || name == "DrawFrame" || name == "DrawFrames";
}

// "Choreographer#doFrame 4711" is one of "Choreographer#doFrame".
std::string_view WithoutNumber(std::string_view name) {
  const size_t last = name.find_last_not_of("-0123456789");
  return last != std::string_view::npos && last > 0 && name[last] == ' ' ? name.substr(0, last)
                                                                         : name;
}

// SurfaceFlinger flips this counter at each refresh that apps draw for.
std::optional<int64_t> FindDisplayPeriod(const TraceModel& trace) {
  constexpr size_t kLeastRefreshes = 10;
  constexpr int64_t kShortest = 2 * kNanosPerMilli;
  constexpr int64_t kLongest = 50 * kNanosPerMilli;
  std::vector<int64_t> periods;
  std::optional<int64_t> last_ts;
  for (const CounterRow row : trace.counters) {
    if (trace.strings[trace.tracks[row.track].name] != "VSYNC-app") continue;
    const int64_t period = row.ts - last_ts.value_or(row.ts);
    if (period > kShortest && period < kLongest) periods.push_back(period);
    last_ts = row.ts;
  }
  if (periods.size() < kLeastRefreshes) return std::nullopt;
  const auto middle = periods.begin() + std::ssize(periods) / 2;
  std::ranges::nth_element(periods, middle);
  return *middle;
}

class SliceFinder {
 public:
  explicit SliceFinder(const ThreadActivities& activities)
      : activities_(activities), trace_(activities.trace), speeds_(trace_) {}

  SlowSlices Find() {
    found_.display_period = FindDisplayPeriod(trace_);
    for (uint32_t id = 0; id < trace_.slices.size(); ++id) Consider(id);
    std::vector<const Candidate*> ranked;
    for (const auto& [key, candidate] : candidates_) {
      if (!candidate.slow.empty()) ranked.push_back(&candidate);
    }
    std::ranges::stable_sort(ranked, {}, [](const Candidate* candidate) {
      return std::pair(candidate->series.reason, -candidate->series.dur);
    });
    std::map<Reason, size_t> taken;
    for (const Candidate* const candidate : ranked) {
      if (taken[candidate->series.reason]++ < kMostSeriesOfAReason) Explain(*candidate);
    }
    return std::move(found_);
  }

 private:
  struct Candidate {
    SlowSeries series;
    // IDs, in the order of time.
    std::vector<uint32_t> slow;
    int64_t last_end = INT64_MIN;
  };

  TimeRange RangeOf(uint32_t id) const {
    return {trace_.slices[id].ts, trace_.slices[id].ts + trace_.slices[id].dur};
  }

  // The kernel's own slices are of binder calls, reclaim and the like, which have kinds of time.
  bool IsMarked(const SliceRow& slice) const {
    if (slice.event == kNone) return false;
    const std::string& event = trace_.layouts[trace_.events[slice.event].layout].format.name;
    return event == "print" || event.ends_with("tracing_mark_write");
  }

  std::optional<Reason> FindReason(const SliceRow& slice, uint32_t utid) const {
    const std::string& pattern = activities_.window.slice_pattern;
    const std::string name(trace_.strings[slice.name]);
    if (!pattern.empty()) {
      const bool matches = MatchesGlob(pattern, name) || name.find(pattern) != std::string::npos;
      return matches ? std::optional(Reason::kChosen) : std::nullopt;
    }
    if (IsFrame(WithoutNumber(name))) return Reason::kLateFrames;
    if (slice.depth == 0 && IsMarked(slice) && activities_.IsReported(utid))
      return Reason::kLongest;
    return std::nullopt;
  }

  void Consider(uint32_t id) {
    const SliceRow& slice = trace_.slices[id];
    const Owner owner = trace_.tracks[slice.track].owner;
    const TimeRange range = RangeOf(id);
    if (owner.kind != Owner::Kind::kThread || slice.dur <= 0 || range.ts < activities_.bounds.ts ||
        range.end > activities_.bounds.end ||
        !activities_.window.HasProcess(trace_.threads[owner.id].upid))
      return;
    const std::optional<Reason> reason = FindReason(slice, owner.id);
    if (!reason) return;
    const std::string_view name = WithoutNumber(trace_.strings[slice.name]);
    Candidate& candidate = candidates_[{owner.id, name}];
    // One within another of its series has been counted with that.
    if (range.ts < candidate.last_end) return;
    candidate.last_end = range.end;
    SlowSeries& series = candidate.series;
    if (series.slices++ == 0)
      series = {.utid = owner.id, .name = std::string(name), .reason = *reason, .slices = 1};

    if (reason == Reason::kLateFrames &&
        slice.dur <= found_.display_period.value_or(kUsualDisplayPeriod))
      return;
    if (reason == Reason::kLongest) {
      if (slice.dur < std::max(kLeastLongSlice, series.longest.dur())) return;
      candidate.slow.clear();
      series.dur = 0;
    }
    candidate.slow.push_back(id);
    series.dur += slice.dur;
    if (slice.dur > series.longest.dur()) series.longest = range;
  }

  void Explain(const Candidate& candidate) {
    const auto id = static_cast<uint32_t>(found_.series.size());
    SlowSeries& series = found_.series.emplace_back(candidate.series);
    series.thread = DescribeThread(trace_, series.utid);
    series.slow_slices = std::ssize(candidate.slow);
    std::vector<TimeRange> ranges;
    ranges.reserve(candidate.slow.size());
    for (const uint32_t slice : candidate.slow) ranges.push_back(RangeOf(slice));

    std::vector<SlicePart> parts = SplitRunningTime(series.utid, ranges);
    for (size_t kind = 0; kind < kActivityNames.size(); ++kind) {
      const auto activity = static_cast<Activity>(kind);
      if (activity == Activity::kRunning) continue;
      Blame blame = FindBlame(activities_, series.utid, activity, ranges);
      if (blame.dur > 0) parts.push_back({.blame = std::move(blame)});
    }
    std::ranges::stable_sort(parts, std::greater(),
                             [](const SlicePart& part) { return part.blame.dur; });
    const std::map<Activity, std::string_view> inner = FindInnerSlices(candidate);
    for (SlicePart& part : parts) {
      part.series = id;
      part.thread = series.thread;
      if (inner.contains(part.blame.activity)) part.inner_slice = inner.at(part.blame.activity);
      found_.parts.push_back(std::move(part));
    }
  }

  std::vector<SlicePart> SplitRunningTime(uint32_t utid, std::span<const TimeRange> ranges) const {
    std::map<const CpuCluster*, std::pair<int64_t, SpeedSum>> by_cluster;
    for (const TimeRange range : ranges) {
      for (const ActivitySpan& span : activities_.SpansOf(utid, range)) {
        if (span.activity != Activity::kRunning) continue;
        auto& [dur, speed] = by_cluster[speeds_.FindCluster(span.cpu)];
        dur += span.range.Within(range).dur();
        speeds_.Add(span.cpu, span.range.Within(range), &speed);
      }
    }
    std::vector<SlicePart> parts;
    parts.reserve(by_cluster.size());
    for (const auto& [cluster, sums] : by_cluster) {
      SlicePart& part = parts.emplace_back();
      part.blame = {.utid = utid, .activity = Activity::kRunning, .dur = sums.first};
      if (cluster == nullptr) continue;
      part.cpus = std::to_string(cluster->first_cpu);
      if (cluster->last_cpu != cluster->first_cpu)
        part.cpus += fmt::format("-{}", cluster->last_cpu);
      part.are_small = cluster->is_small;
      part.khz = sums.second.mean_khz();
    }
    return parts;
  }

  // For each activity, the innermost slice that has more than half of it in the longest slices.
  std::map<Activity, std::string_view> FindInnerSlices(const Candidate& candidate) const {
    std::vector<uint32_t> longest = candidate.slow;
    std::ranges::stable_sort(longest, std::greater(),
                             [this](uint32_t id) { return trace_.slices[id].dur; });
    longest.resize(std::min(longest.size(), kMostSlicesLookedInto));
    std::map<Activity, int64_t> totals;
    // By activity, depth and name. So the innermost comes last.
    std::map<std::tuple<Activity, uint32_t, std::string_view>, int64_t> inner_totals;
    for (const uint32_t outer_id : longest) {
      const SliceRow& outer = trace_.slices[outer_id];
      const TimeRange whole = RangeOf(outer_id);
      for (uint32_t id = outer_id; id < trace_.slices.size() && trace_.slices[id].ts < whole.end;
           ++id) {
        const SliceRow& slice = trace_.slices[id];
        if (slice.track != outer.track || slice.dur <= 0) continue;
        const TimeRange range = RangeOf(id).Within(whole);
        const std::string_view name = WithoutNumber(trace_.strings[slice.name]);
        for (const ActivitySpan& span : activities_.SpansOf(candidate.series.utid, range)) {
          const int64_t dur = span.range.Within(range).dur();
          if (id == outer_id) {
            totals[span.activity] += dur;
          } else {
            inner_totals[{span.activity, slice.depth - outer.depth, name}] += dur;
          }
        }
      }
    }
    std::map<Activity, std::string_view> innermost;
    for (const auto& [key, dur] : inner_totals) {
      const auto& [activity, depth, name] = key;
      if (dur > totals[activity] / 2) innermost[activity] = name;
    }
    return innermost;
  }

  const ThreadActivities& activities_;
  const TraceModel& trace_;
  const CpuSpeeds speeds_;
  // By utid and name.
  std::map<std::pair<uint32_t, std::string_view>, Candidate> candidates_;
  SlowSlices found_;
};

}  // namespace

SlowSlices FindSlowSlices(const ThreadActivities& activities) {
  return SliceFinder(activities).Find();
}

}  // namespace tracerd
