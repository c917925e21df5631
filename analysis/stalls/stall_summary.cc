#include "analysis/stalls/stall_summary.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "analysis/stalls/kernel_threads.h"
#include "base/clock.h"

namespace tracerd {
namespace {

constexpr int64_t kBucketStarts[] = {0, 100'000, 1'000'000, 10'000'000, 100'000'000, 1'000'000'000};
// Of each kind, this many are kept for their totals, and as many for their longest turns.
constexpr size_t kWorstOfEachKind = 8;
constexpr int64_t kLeastWorst = kNanosPerMilli;
constexpr int64_t kLongSleep = 100 * kNanosPerMilli;
constexpr size_t kMostSleepsFollowed = 1000;
constexpr size_t kMostCpuLanes = 4;
constexpr size_t kTimelines = 5;
constexpr size_t kMostThreadLanes = 5;
constexpr int64_t kTimelineColumns = 500;

// One lane of a timeline. Each column shows what took most of its time.
class Lane {
 public:
  explicit Lane(TimeRange window)
      : window_(window), width_(window.dur() / kTimelineColumns + 1), columns_(kTimelineColumns) {}

  void Add(TimeRange range, uint32_t label) {
    range = range.Within(window_);
    for (int64_t column = (range.ts - window_.ts) / width_;
         column < kTimelineColumns && RangeOf(column).ts < range.end; ++column)
      columns_[column][label] += range.Within(RangeOf(column)).dur();
  }

  // Calls `visit(range, label)` for each run of columns that show the same.
  template <typename Visit>
  void ForEachBar(const Visit& visit) const {
    for (int64_t first = 0, next = 0; first < kTimelineColumns; first = next) {
      const uint32_t label = LabelOf(first);
      while (next < kTimelineColumns && LabelOf(next) == label) ++next;
      if (label != kNone) visit(window_.Within({RangeOf(first).ts, RangeOf(next).ts}), label);
    }
  }

 private:
  TimeRange RangeOf(int64_t column) const {
    return {window_.ts + column * width_, window_.ts + (column + 1) * width_};
  }
  uint32_t LabelOf(int64_t column) const {
    if (columns_[column].empty()) return kNone;
    return std::ranges::max_element(columns_[column], {},
                                    [](const auto& entry) { return entry.second; })
        ->first;
  }

  const TimeRange window_;
  const int64_t width_;
  std::vector<std::map<uint32_t, int64_t>> columns_;
};

class Summarizer {
 public:
  explicit Summarizer(const ThreadActivities& activities)
      : activities_(activities), trace_(activities.trace) {}

  StallSummary Summarize() {
    for (uint32_t utid = 0; utid < trace_.threads.size(); ++utid) {
      if (activities_.window.HasProcess(trace_.threads[utid].upid)) AddUpThread(utid);
    }
    for (const auto& of_activity : buckets_) {
      std::ranges::copy_if(of_activity, std::back_inserter(summary_.buckets),
                           [](const StallBucket& bucket) { return bucket.turns != 0; });
    }
    for (size_t kind = 0; kind < kActivityNames.size(); ++kind) {
      const auto activity = static_cast<Activity>(kind);
      if (IsStall(activity) || (MayBeIdle(activity) && !activities_.window.chosen.empty()))
        ChooseWorst(activity);
    }
    if (!activities_.window.chosen.empty()) ChooseSleepsBehindStalls();
    std::ranges::stable_sort(summary_.worst, std::greater(), LongestOf);
    for (uint32_t id = 0; id < summary_.worst.size(); ++id) Explain(id);
    return std::move(summary_);
  }

 private:
  static int64_t TotalOf(const WorstStall& stall) { return stall.time.dur; }
  static int64_t LongestOf(const WorstStall& stall) { return stall.time.longest.dur(); }

  void AddUpThread(uint32_t utid) {
    const bool is_reported = activities_.IsReported(utid);
    const std::span<const ActivitySpan> spans = activities_.SpansOf(utid, activities_.bounds);
    std::array<ThreadTime, kActivityNames.size()> times{};
    int64_t thread_dur = 0;
    for (size_t next = 0; next < spans.size();) {
      const Activity activity = spans[next].activity;
      TimeRange turn = spans[next].range;
      for (++next; next < spans.size() && spans[next].activity == activity &&
                   spans[next].range.ts == turn.end;
           ++next)
        turn.end = spans[next].range.end;
      ThreadTime& time = times[IndexOf(activity)];
      ++time.turns;
      time.dur += turn.dur();
      if (turn.dur() > time.longest.dur()) time.longest = turn;
      thread_dur += turn.dur();
      if (is_reported && IsStall(activity)) AddToBucket(activity, turn.dur());
    }
    for (size_t kind = 0; kind < times.size(); ++kind) {
      ThreadTime& time = times[kind];
      time.utid = utid;
      time.activity = static_cast<Activity>(kind);
      time.thread_dur = thread_dur;
      time.is_reported = is_reported;
      if (time.turns != 0) summary_.times.push_back(time);
    }
  }

  void AddToBucket(Activity activity, int64_t dur) {
    const size_t index = std::ranges::upper_bound(kBucketStarts, dur) - kBucketStarts - 1;
    StallBucket& bucket = buckets_[IndexOf(activity)][index];
    bucket = {activity, kBucketStarts[index], bucket.turns + 1, bucket.dur + dur};
  }

  // A server that probes an idle connection, or holds a long poll, is woken by its own timer.
  bool MayWaitForItsTimer(const ThreadTime& time) const {
    const auto is_ended_by_program = [this](const ActivitySpan& span) {
      return span.waker != kNone && !IsKernelThread(trace_, span.waker);
    };
    return time.activity == Activity::kMidRequest &&
           std::ranges::none_of(activities_.SpansOf(time.utid, time.longest), is_ended_by_program);
  }

  // A pool's threads, or a build's compilers, would fill the report with one story.
  std::vector<WorstStall> WorstOfEachName(Activity activity) const {
    std::map<StringId, WorstStall> by_name;
    for (const ThreadTime& time : summary_.times) {
      if (time.activity != activity || time.dur < kLeastWorst || !time.is_reported ||
          MayWaitForItsTimer(time))
        continue;
      const auto [entry, is_new] = by_name.try_emplace(trace_.threads[time.utid].name);
      WorstStall& stall = entry->second;
      const ThreadTime lesser = time.dur > stall.time.dur ? std::exchange(stall.time, time) : time;
      if (!is_new) ++stall.namesakes;
      stall.namesakes_dur += lesser.dur;
      stall.namesakes_turns += lesser.turns;
    }
    std::vector<WorstStall> stalls;
    stalls.reserve(by_name.size());
    for (const auto& [name, stall] : by_name) stalls.push_back(stall);
    return stalls;
  }

  void ChooseWorst(Activity activity) {
    std::vector<WorstStall> stalls = WorstOfEachName(activity);
    const size_t first = summary_.worst.size();
    for (const auto measure : {TotalOf, LongestOf}) {
      std::ranges::stable_sort(stalls, {}, measure);
      for (size_t taken = 0; taken < kWorstOfEachKind && !stalls.empty(); ++taken) {
        summary_.worst.push_back(stalls.back());
        stalls.pop_back();
      }
    }
    // A thread that a namesake stands for is listed too, if it had a turn twice as long as any
    // here.
    int64_t to_beat = kLeastWorst;
    for (const WorstStall& stall : std::span(summary_.worst).subspan(first))
      to_beat = std::max(to_beat, 2 * LongestOf(stall));
    const ThreadTime* hidden = nullptr;
    for (const ThreadTime& time : summary_.times) {
      if (time.activity != activity || !time.is_reported || time.longest.dur() <= to_beat ||
          MayWaitForItsTimer(time))
        continue;
      hidden = &time;
      to_beat = time.longest.dur();
    }
    if (hidden != nullptr) summary_.worst.push_back({.time = *hidden});
  }

  // On a busy machine, whoever wakes an idle thread has spent most of its time waiting for a CPU.
  static bool Explains(const Blame& cause, int64_t sleep_dur) {
    if (cause.activity == Activity::kCpuWait)
      return cause.longest_dur >= std::max(sleep_dur / 2, kLongSleep);
    return IsStall(cause.activity) && cause.dur >= sleep_dur / 2;
  }

  // A wait on a pipe or a condition variable looks like any idle sleep. It is worth telling of only
  // if the user asked about this process, and whoever it waited for was stalled.
  void ChooseSleepsBehindStalls() {
    std::vector<const ActivitySpan*> sleeps;
    for (const ThreadTime& time : summary_.times) {
      if (time.activity != Activity::kSleep || time.longest.dur() < kLongSleep) continue;
      for (const ActivitySpan& span : activities_.SpansOf(time.utid, activities_.bounds)) {
        const bool is_whole = span.range.ts > trace_.events[0].ts;
        if (span.activity == Activity::kSleep && span.waker != kNone && is_whole &&
            span.range.dur() >= kLongSleep)
          sleeps.push_back(&span);
      }
    }
    std::ranges::stable_sort(sleeps, std::greater(),
                             [](const ActivitySpan* span) { return span->range.dur(); });
    sleeps.resize(std::min(sleeps.size(), kMostSleepsFollowed));
    std::set<StringId> names;
    for (const ActivitySpan* const sleep : sleeps) {
      const int64_t dur = sleep->range.dur();
      const std::vector<Blame> chain = FollowWakers(activities_, sleep->utid, sleep->range);
      if (chain.empty() || !Explains(chain.back(), dur)) continue;
      if (!names.insert(trace_.threads[sleep->utid].name).second) continue;
      summary_.worst.push_back({.time = {.utid = sleep->utid,
                                         .activity = Activity::kSleep,
                                         .turns = 1,
                                         .dur = dur,
                                         .longest = sleep->range,
                                         .thread_dur = dur}});
      if (names.size() == kWorstOfEachKind) return;
    }
  }

  void Explain(uint32_t id) {
    WorstStall& stall = summary_.worst[id];
    const ThreadTime& time = stall.time;
    stall.thread = DescribeThread(trace_, time.utid);
    const TimeRange range = time.turns == 1 ? time.longest : activities_.bounds;
    stall.blame = FindBlame(activities_, time.utid, time.activity, range);
    std::vector<Blame> chain = FollowWakers(activities_, time.utid, time.longest);
    chain.insert(chain.begin(), FindBlame(activities_, time.utid, time.activity, time.longest));
    for (uint32_t depth = 0; depth < chain.size(); ++depth)
      summary_.links.push_back(
          {id, depth, DescribeThread(trace_, chain[depth].utid), chain[depth]});
    if (id < kTimelines) DrawTimeline(id, chain);
  }

  // It has lanes for the chain's first threads and its last, and for the CPUs that the last wanted.
  void DrawTimeline(uint32_t id, std::vector<Blame> chain) {
    if (chain.size() > kMostThreadLanes)
      chain.erase(chain.begin() + kMostThreadLanes - 1, chain.end() - 1);
    const TimeRange turn = summary_.worst[id].time.longest;
    const int64_t margin = turn.dur() / 2;
    const TimeRange window = activities_.bounds.Within({turn.ts - margin, turn.end + margin});
    for (const Blame& link : chain) {
      Lane lane(window);
      for (const ActivitySpan& span : activities_.SpansOf(link.utid, window))
        lane.Add(span.range, IndexOf(span.activity));
      lane.ForEachBar([&](TimeRange range, uint32_t kind) {
        summary_.bars.push_back(
            {id, DescribeThread(trace_, link.utid), range, std::string(kActivityNames[kind])});
      });
    }
    for (const int cpu : ListCpusOf(chain.back(), turn)) DrawCpuLane(id, cpu, window);
  }

  // Those that it ran on or waited for longest, in their order.
  std::set<int> ListCpusOf(const Blame& link, TimeRange turn) const {
    std::map<int, int64_t> by_cpu;
    for (const ActivitySpan& span : activities_.SpansOf(link.utid, turn)) {
      if (span.activity == link.activity && span.cpu >= 0)
        by_cpu[span.cpu] += span.range.Within(turn).dur();
    }
    std::vector<std::pair<int, int64_t>> ranked(by_cpu.begin(), by_cpu.end());
    std::ranges::stable_sort(ranked, std::greater(), &std::pair<int, int64_t>::second);
    ranked.resize(std::min(ranked.size(), kMostCpuLanes));
    std::set<int> cpus;
    for (const auto& [cpu, dur] : ranked) cpus.insert(cpu);
    return cpus;
  }

  void DrawCpuLane(uint32_t id, int cpu, TimeRange window) {
    Lane lane(window);
    activities_.cpus.ForEachTurn(cpu, window,
                                 [&](uint32_t utid, TimeRange range) { lane.Add(range, utid); });
    lane.ForEachBar([&](TimeRange range, uint32_t utid) {
      summary_.bars.push_back({id, fmt::format("CPU {}", cpu), range,
                               utid == kIdle ? "idle" : DescribeThread(trace_, utid)});
    });
  }

  const ThreadActivities& activities_;
  const TraceModel& trace_;
  std::array<std::array<StallBucket, std::size(kBucketStarts)>, kActivityNames.size()> buckets_{};
  StallSummary summary_;
};

}  // namespace

StallSummary SummarizeStalls(const ThreadActivities& activities) {
  return Summarizer(activities).Summarize();
}

}  // namespace tracerd
