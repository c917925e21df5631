#include "analysis/stalls/thread_activities.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_map>

#include "analysis/stalls/blocked_stacks.h"
#include "analysis/stalls/episodes.h"
#include "analysis/stalls/kernel_threads.h"
#include "analysis/stalls/lost_time.h"
#include "base/clock.h"

namespace tracerd {
namespace {

// The scheduler acts on a quota within this time, and no quota holds a thread back for less.
constexpr int64_t kQuotaMoment = kNanosPerMilli;

// A shorter wait for a CPU is a part of the sync that it is in, as the program would measure that.
constexpr int64_t kLongCpuWait = 100 * kNanosPerMilli;

bool IsRunning(const ThreadStateRow& state) { return state.cpu >= 0; }

// Older traces don't say that an interrupt did a waking, so the thread that it interrupted seems to
// have. They give themselves away: an idle CPU wakes threads only in interrupts.
bool HidesInterruptsAsWakers(const TraceModel& trace) {
  const auto& states = trace.thread_states;
  return std::ranges::none_of(states,
                              [](const ThreadStateRow& row) { return row.irq_context > 0; }) &&
         std::ranges::any_of(states,
                             [](const ThreadStateRow& row) { return row.waker_utid == kIdle; });
}

// From the first that ends after `ts`.
std::span<const Episode> EndingAfter(const std::vector<Episode>& episodes, int64_t ts) {
  return {std::ranges::upper_bound(episodes, ts, {}, &Episode::end), episodes.end()};
}

// Calls `inside` for the parts of the span that are in an episode, with that episode's activity,
// and `outside` for those between.
template <typename Inside, typename Outside>
void Divide(ActivitySpan span, const std::vector<Episode>& episodes, const Inside& inside,
            const Outside& outside) {
  for (const Episode& episode : EndingAfter(episodes, span.range.ts)) {
    if (episode.ts >= span.range.end) break;
    ActivitySpan before = span;
    before.range.end = episode.ts;
    if (before.range.dur() > 0) outside(before);
    ActivitySpan within = span;
    within.range = span.range.Within({episode.ts, episode.end});
    within.activity = episode.activity;
    within.detail = episode.detail;
    if (episode.waker != kNone) within.waker = episode.waker;
    inside(within);
    span.range.ts = within.range.end;
  }
  if (span.range.dur() > 0) outside(span);
}

class TimeSplitter {
 public:
  explicit TimeSplitter(ThreadActivities* out)
      : out_(*out),
        trace_(out->trace),
        lost_(trace_),
        episodes_(FindEpisodes(trace_, lost_, &out->details)) {}

  void Split() {
    GroupStatesByThread();
    ForEachBlockedStack(trace_, [this](uint32_t state, const BlockReason& reason) {
      stack_reasons_[state] = reason;
    });
    for (const Throttling& throttling : episodes_.throttlings) AddThrottledTime(throttling);
    out_.creators.assign(trace_.threads.size(), kNone);
    out_.spans.Reserve(trace_.thread_states.size());
    for (uint32_t utid = 0; utid < trace_.threads.size(); ++utid) {
      out_.first_spans.push_back(out_.spans.size());
      if (!WasBornUnrecorded(trace_, utid)) SplitThread(utid);
    }
    out_.first_spans.push_back(out_.spans.size());
  }

 private:
  // A thread's state, between those before and after it. Either may be null.
  struct StateInContext {
    const ThreadStateRow* before;
    const ThreadStateRow& state;
    const ThreadStateRow* after;
  };

  void GroupStatesByThread() {
    first_states_.assign(trace_.threads.size() + 1, 0);
    for (const ThreadStateRow& state : trace_.thread_states) ++first_states_[state.utid + 1];
    std::partial_sum(first_states_.begin(), first_states_.end(), first_states_.begin());
    std::vector<uint32_t> next = first_states_;
    states_.resize(trace_.thread_states.size());
    for (uint32_t id = 0; id < states_.size(); ++id)
      states_[next[trace_.thread_states[id].utid]++] = id;
  }

  std::span<const uint32_t> StatesOf(uint32_t utid) const {
    return {states_.begin() + first_states_[utid], states_.begin() + first_states_[utid + 1]};
  }

  // A quota holds for a cgroup on one CPU. The trace does not name the cgroup, but a process's
  // threads share theirs.
  std::pair<int64_t, int> QuotaKeyOf(uint32_t utid, int cpu) const {
    const uint32_t upid = trace_.threads[utid].upid;
    return {upid == kNone ? -int64_t{utid} : upid, cpu};
  }

  std::optional<int64_t> LastUnthrottlingIn(TimeRange range, int64_t queue = kAnyQueue) const {
    const auto times = episodes_.unthrottlings.find(queue);
    if (times == episodes_.unthrottlings.end()) return std::nullopt;
    const auto later = std::ranges::upper_bound(times->second, range.end);
    if (later == times->second.begin() || later[-1] < range.ts) return std::nullopt;
    return later[-1];
  }

  // The thread is put off its CPU at once, and can't get it back until an unthrottling.
  void AddThrottledTime(const Throttling& throttling) {
    const std::span<const uint32_t> states = StatesOf(throttling.utid);
    const auto next = std::ranges::lower_bound(
        states, throttling.ts, {}, [this](uint32_t id) { return trace_.thread_states[id].ts; });
    if (next == states.end()) return;
    const ThreadStateRow& wait = trace_.thread_states[*next];
    if (!IsRunnable(wait) || wait.ts - throttling.ts > kQuotaMoment) return;
    const bool is_last = next + 1 == states.end();
    std::optional<int64_t> end = LastUnthrottlingIn(
        {wait.ts, is_last ? out_.bounds.end : wait.ts + wait.dur}, throttling.queue);
    if (!end && is_last) end = out_.bounds.end;
    if (!end) return;
    std::vector<Episode>& throttled = throttled_[QuotaKeyOf(throttling.utid, throttling.cpu)];
    const int64_t ts = throttled.empty() ? wait.ts : std::max(wait.ts, throttled.back().end);
    if (ts < *end) throttled.push_back({ts, *end, Activity::kCpuQuota});
  }

  bool IsRunnable(const ThreadStateRow& state) const {
    return !IsRunning(state) && trace_.strings[state.state].starts_with('R');
  }

  void SplitThread(uint32_t utid) {
    thread_ = &episodes_.threads[utid];
    last_request_ = nullptr;
    const std::span<const uint32_t> ids = StatesOf(utid);
    kernel_work_.clear();
    for (const KernelWork& work : thread_->kernel_work) PlaceKernelWork(work, ids);
    const ThreadStateRow* const first = ids.empty() ? nullptr : &trace_.thread_states[ids.front()];
    AddEarlierSleep(utid, first);
    if (first != nullptr && first->ts == trace_.threads[utid].start_ts)
      out_.creators[utid] = first->waker_utid;
    for (size_t i = 0; i < ids.size(); ++i) {
      const StateInContext each = {
          .before = i == 0 ? nullptr : &trace_.thread_states[ids[i - 1]],
          .state = trace_.thread_states[ids[i]],
          .after = i + 1 == ids.size() ? nullptr : &trace_.thread_states[ids[i + 1]]};
      const ThreadStateRow& state = each.state;
      if (HasLostItsEnd(each)) continue;
      const int64_t end = each.after == nullptr
                              ? trace_.threads[utid].end_ts.value_or(out_.bounds.end)
                              : state.ts + state.dur;
      const int64_t known_end = lost_.KnownUntil({state.ts, end}, state.cpu);
      const ActivitySpan span = {.range = {state.ts, known_end}, .utid = utid, .cpu = state.cpu};
      if (IsRunning(state)) {
        AddRunning(span);
      } else if (IsRunnable(state) || WasWokenEarly(each)) {
        AddRunnable(span, each);
      } else {
        AddSleeping(span, each);
      }
    }
  }

  // A thread that is found asleep before its first switch has slept since the events began.
  void AddEarlierSleep(uint32_t utid, const ThreadStateRow* first) {
    if (thread_->sightings.empty()) return;
    const Episode& sighting = thread_->sightings.front();
    const int64_t end = first == nullptr ? out_.bounds.end : first->ts;
    const bool was_still_running = first != nullptr && !IsRunning(*first) && !IsRunnable(*first);
    if (sighting.ts > end || was_still_running) return;
    const TimeRange before = {trace_.events[0].ts, sighting.ts};
    const int64_t ts = lost_.KnownUntil(before) == before.end ? before.ts : before.end;
    ActivitySpan span = {.range = {ts, lost_.KnownUntil({sighting.ts, end})},
                         .utid = utid,
                         .detail = sighting.detail,
                         .activity = sighting.activity};
    // A pager's writer, a standby and an idle worker wait like this for days. It is a stall only if
    // the user asks why that process hangs.
    const bool may_be_parked =
        span.activity == Activity::kLock || span.activity == Activity::kBackpressure;
    if (may_be_parked && out_.window.chosen.empty()) span.activity = Activity::kSleep;
    span.waker = FindWaker(span.activity, first);
    Add(span);
  }

  // It is put at the end of its stretch, where the call was. The kernel's time may include that of
  // interrupts, so it counts only if it is most of the running time.
  void PlaceKernelWork(const KernelWork& work, std::span<const uint32_t> states) {
    Episode placed = work.stretch;
    int64_t running = 0;
    auto next = std::ranges::lower_bound(
        states, placed.end, {}, [this](uint32_t id) { return trace_.thread_states[id].ts; });
    while (next != states.begin()) {
      const ThreadStateRow& state = trace_.thread_states[*--next];
      const TimeRange part = TimeRange{work.stretch.ts, work.stretch.end}.Within(
          {state.ts, state.dur == kUnfinished ? kNeverEnded : state.ts + state.dur});
      if (part.end <= work.stretch.ts) break;
      if (!IsRunning(state)) continue;
      if (running < work.dur) placed.ts = std::max(part.ts, part.end - (work.dur - running));
      running += part.dur();
    }
    if (running > 0 && work.dur >= running / 2) kernel_work_.push_back(placed);
  }

  bool HasLostItsEnd(const StateInContext& each) const {
    const ThreadStateRow& state = each.state;
    if (each.after != nullptr)
      return state.dur == kUnfinished || (IsRunning(state) && IsRunning(*each.after));
    const SchedRow* const last_turn = out_.cpus.TurnAt(state.cpu, INT64_MAX);
    return last_turn != nullptr && last_turn->utid != state.utid;
  }

  // A waking can come just before the switch. The state then says "asleep" until the thread runs.
  bool WasWokenEarly(const StateInContext& each) const {
    return each.before != nullptr && each.after != nullptr && IsRunning(*each.after) &&
           WasWokenWhileRunning(trace_, *each.before);
  }

  void AddRunning(ActivitySpan span) {
    span.activity = Activity::kRunning;
    DivideByEach(span,
                 {&thread_->interrupts, &thread_->memory_work, &thread_->syncs, &kernel_work_});
  }

  // An earlier list goes before a later one.
  void DivideByEach(const ActivitySpan& span,
                    std::initializer_list<const std::vector<Episode>*> lists, size_t first = 0) {
    if (first == lists.size()) return Add(span);
    Divide(
        span, *lists.begin()[first], [this](const ActivitySpan& part) { Add(part); },
        [&](const ActivitySpan& part) { DivideByEach(part, lists, first + 1); });
  }

  // It is divided where the thread moved to another CPU's queue.
  void AddRunnable(ActivitySpan span, const StateInContext& each) {
    const int16_t last_cpu = each.before == nullptr ? -1 : each.before->cpu;
    const int16_t next_cpu = each.after == nullptr ? last_cpu : each.after->cpu;
    const int16_t preempted_on = IsRunnable(each.state) ? last_cpu : -1;
    const int64_t end = span.range.end;
    span.activity = Activity::kCpuWait;
    auto move = std::ranges::upper_bound(thread_->migrations, span.range.ts, {}, &Migration::ts);
    span.cpu = next_cpu;
    for (; move != thread_->migrations.end() && move->ts < end; ++move) {
      span.range.end = move->ts;
      span.cpu = static_cast<int16_t>(move->from_cpu);
      AddWaitOnOneCpu(span, span.range.ts == each.state.ts && span.cpu == preempted_on);
      span.range = {move->ts, end};
      span.cpu = static_cast<int16_t>(move->to_cpu);
    }
    AddWaitOnOneCpu(span, span.range.ts == each.state.ts && span.cpu == preempted_on);
  }

  void AddWaitOnOneCpu(const ActivitySpan& span, bool was_preempted_there) {
    const auto add = [this](const ActivitySpan& part) { Add(part); };
    const auto add_wait = [this](const ActivitySpan& part) { AddCpuWait(part); };
    if (span.range.dur() < kQuotaMoment) return AddCpuWait(span);
    const auto probed = throttled_.find(QuotaKeyOf(span.utid, span.cpu));
    if (probed != throttled_.end()) {
      const std::span<const Episode> later = EndingAfter(probed->second, span.range.ts);
      if (!later.empty() && later.front().ts < span.range.end)
        return Divide(span, probed->second, add, add_wait);
    }
    const std::optional<TimeRange> held = InferThrottledTime(span, was_preempted_there);
    if (!held || held->dur() < kQuotaMoment) return AddCpuWait(span);
    Divide(span, {{held->ts, held->end, Activity::kCpuQuota}}, add, add_wait);
  }

  void AddCpuWait(const ActivitySpan& span) {
    if (span.range.dur() >= kLongCpuWait) return Add(span);
    DivideByEach(span, {&thread_->syncs});
  }

  // A CPU does not go idle while a thread in its queue may run. That says less of a thread that was
  // woken, which may still be on its way to the queue, so there an unthrottling must end the wait.
  std::optional<TimeRange> InferThrottledTime(const ActivitySpan& wait,
                                              bool was_preempted_there) const {
    if (was_preempted_there) return out_.cpus.FindIdling(wait.cpu, wait.range);
    const std::optional<int64_t> release =
        LastUnthrottlingIn({wait.range.end - kQuotaMoment, wait.range.end});
    const SchedRow* const turn = release ? out_.cpus.TurnAt(wait.cpu, *release) : nullptr;
    if (turn == nullptr || turn->utid != kIdle) return std::nullopt;
    return wait.range.Within({turn->ts, *release});
  }

  void AddSleeping(ActivitySpan span, const StateInContext& each) {
    const std::string_view state = trace_.strings[each.state.state];
    const bool has_exited = state == "Z" || state == "X" || state == "x";
    if (has_exited) return;

    // A thread may be stopped anywhere.
    const bool is_in_call = state == "S";
    if (IsUninterruptible(state)) {
      const BlockReason reason = ReasonOf(each.state);
      span.activity = reason.activity;
      if (!reason.function.empty()) span.detail = out_.details.Intern(reason.function);
    } else if (const Episode* const request = TakeRequest(span.range.ts)) {
      span.activity = request->activity;
      span.detail = request->detail;
    } else if (const Episode* const call = is_in_call ? FindCall(span.range) : nullptr) {
      span.activity = call->activity;
      span.detail = call->detail;
    }
    span.waker = FindWaker(span.activity, each.after);
    if (span.activity != Activity::kSleep || !is_in_call)
      return DivideByEach(span, {&thread_->memory_work, &thread_->syncs});
    DivideByEach(span,
                 {&thread_->memory_work, &thread_->syncs, &thread_->replies, &thread_->served});
  }

  // `after` is the state that follows the sleep, if any does.
  uint32_t FindWaker(Activity activity, const ThreadStateRow* after) const {
    if (after == nullptr || after->waker_utid == kIdle) return kNone;
    const bool is_ended_by_thread =
        hides_interrupts_ ? activity == Activity::kLock || activity == Activity::kBinder
                          : after->irq_context == 0;
    return is_ended_by_thread ? after->waker_utid : kNone;
  }

  // A switch and its call have their own readings of the clock, so a sleep goes by its middle.
  const Episode* FindCall(TimeRange sleep) const {
    const int64_t middle = std::midpoint(sleep.ts, sleep.end);
    const std::span<const Episode> calls = EndingAfter(thread_->calls, middle);
    if (!calls.empty() && calls.front().ts <= middle) return calls.data();
    const auto later = std::ranges::upper_bound(thread_->sightings, sleep.end, {}, &Episode::ts);
    return later == thread_->sightings.begin() || later[-1].ts < sleep.ts ? nullptr : &later[-1];
  }

  BlockReason ReasonOf(const ThreadStateRow& state) {
    const auto from_stack = stack_reasons_.find(&state - trace_.thread_states.begin());
    if (from_stack != stack_reasons_.end()) return from_stack->second;
    const bool is_io_wait = state.io_wait > 0;
    const auto [known, is_new] = told_reasons_.try_emplace({state.blocked_function, is_io_wait});
    const std::string_view function = trace_.strings[state.blocked_function];
    if (is_new) known->second = ExplainBlock({&function, 1}, is_io_wait);
    return known->second;
  }

  const Episode* TakeRequest(int64_t sleep_ts) {
    const std::span<const Episode> later = EndingAfter(thread_->requests, sleep_ts);
    if (later.empty() || later.front().ts > sleep_ts || later.data() == last_request_)
      return nullptr;
    last_request_ = later.data();
    return last_request_;
  }

  void Add(ActivitySpan span) {
    span.range = span.range.Within(out_.bounds);
    if (span.range.dur() > 0) out_.spans.Add(span);
  }

  ThreadActivities& out_;
  const TraceModel& trace_;
  const LostTime lost_;
  const Episodes episodes_;
  const bool hides_interrupts_ = HidesInterruptsAsWakers(trace_);
  // Rows of `thread_states`, by thread and then by time, and where each thread's begin.
  std::vector<uint32_t> states_;
  std::vector<uint32_t> first_states_;
  // By row of `thread_states`.
  std::unordered_map<uint32_t, BlockReason> stack_reasons_;
  // By what sched_blocked_reason told.
  std::map<std::pair<StringId, bool>, BlockReason> told_reasons_;
  std::map<std::pair<int64_t, int>, std::vector<Episode>> throttled_;
  // These three are of the thread that is being split.
  std::vector<Episode> kernel_work_;
  const ThreadEpisodes* thread_ = nullptr;
  const Episode* last_request_ = nullptr;
};

}  // namespace

std::span<const ActivitySpan> ThreadActivities::SpansOf(uint32_t utid, TimeRange range) const {
  const std::span all(spans.begin() + first_spans[utid], spans.begin() + first_spans[utid + 1]);
  const auto first = std::ranges::partition_point(
      all, [&](const ActivitySpan& span) { return span.range.end <= range.ts; });
  return {first, std::partition_point(first, all.end(), [&](const ActivitySpan& span) {
            return span.range.ts < range.end;
          })};
}

bool ThreadActivities::IsReported(uint32_t utid) const {
  const uint32_t upid = trace.threads[utid].upid;
  return !window.chosen.empty() ||
         (!IsKernelThread(trace, utid) && !trace.ProgramOf(upid).starts_with("tracerd"));
}

void SplitThreadsTime(ThreadActivities* activities) {
  const TraceModel& trace = activities->trace;
  // Polls may go on for a moment after the kernel's events have stopped.
  const int64_t last_event_ts = trace.events.empty() ? 0 : trace.events[trace.events.size() - 1].ts;
  activities->bounds = {activities->window.start_ts,
                        std::min(activities->window.end_ts, last_event_ts)};
  activities->cpus.Index();
  TimeSplitter(activities).Split();
}

}  // namespace tracerd
