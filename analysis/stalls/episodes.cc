#include "analysis/stalls/episodes.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "analysis/stalls/call_episodes.h"
#include "analysis/stalls/event_field_reader.h"
#include "formats/futex_waits.h"

namespace tracerd {
namespace {

constexpr std::string_view kSoftIrqs[] = {"HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
                                          "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU"};

bool IsOpen(const std::vector<Episode>& list) {
  return !list.empty() && list.back().end == kNeverEnded;
}

// An episode that is still open has lost its end, so nothing is known of it.
void Open(const Episode& episode, std::vector<Episode>* list) {
  if (IsOpen(*list)) list->pop_back();
  list->push_back(episode);
}

void Close(int64_t ts, Activity activity, std::vector<Episode>* list) {
  if (IsOpen(*list) && list->back().activity == activity) list->back().end = ts;
}

class EpisodeFinder {
 public:
  EpisodeFinder(const TraceModel& trace, StringPool* details)
      : trace_(trace), details_(*details), fields_(trace) {
    found_.threads.resize(trace.threads.size());
    for (uint32_t utid = 0; utid < trace.threads.size(); ++utid)
      utids_by_tid_[trace.threads[utid].tid].push_back(utid);
  }

  Episodes Find() {
    std::vector<Handler> handlers;
    for (const EventLayout& layout : trace_.layouts) handlers.push_back(HandlerOf(layout));
    for (uint32_t id = 0; id < trace_.events.size(); ++id) {
      const EventWithId event{trace_.events[id], id};
      const Handler handler = handlers[event.layout];
      if (handler != nullptr && event.utid != kNone) (this->*handler)(event);
    }
    DropWhatMayHaveEnded();
    call_reader_.Finish();
    return std::move(found_);
  }

 private:
  using Handler = void (EpisodeFinder::*)(const EventWithId&);

  static Handler HandlerOf(const EventLayout& layout) {
    static const std::map<std::string_view, Handler> kHandlers = {
        {"irq_handler_entry", &EpisodeFinder::EnterIrq},
        {"irq_handler_exit", &EpisodeFinder::LeaveIrq},
        {"softirq_entry", &EpisodeFinder::EnterSoftIrq},
        {"softirq_exit", &EpisodeFinder::LeaveSoftIrq},
        {"mm_vmscan_direct_reclaim_begin", &EpisodeFinder::BeginMachineReclaim},
        {"mm_vmscan_direct_reclaim_end", &EpisodeFinder::EndReclaim},
        {"mm_vmscan_memcg_reclaim_begin", &EpisodeFinder::BeginCgroupReclaim},
        {"mm_vmscan_memcg_reclaim_end", &EpisodeFinder::EndReclaim},
        {"mm_compaction_begin", &EpisodeFinder::BeginCompaction},
        {"mm_compaction_end", &EpisodeFinder::EndCompaction},
        {"sys_enter_futex", &EpisodeFinder::EnterFutex},
        {"sys_exit_futex", &EpisodeFinder::LeaveFutex},
        {"sys_enter_futex_time32", &EpisodeFinder::EnterFutex},
        {"sys_exit_futex_time32", &EpisodeFinder::LeaveFutex},
        {"sys_enter_fsync", &EpisodeFinder::BeginSync},
        {"sys_exit_fsync", &EpisodeFinder::EndSync},
        {"sys_enter_fdatasync", &EpisodeFinder::BeginSync},
        {"sys_exit_fdatasync", &EpisodeFinder::EndSync},
        {"long_call", &EpisodeFinder::AddCall},
        {"found_asleep", &EpisodeFinder::AddSighting},
        {"exchange", &EpisodeFinder::AddExchange},
        {"cpu_quota", &EpisodeFinder::NoteQueue},
        {"flock_lock_inode", &EpisodeFinder::TryFileLock},
        {"posix_lock_inode", &EpisodeFinder::TryFileLock},
        {"binder_transaction", &EpisodeFinder::SendTransaction},
        {"binder_transaction_received", &EpisodeFinder::ReceiveTransaction},
        {"sched_migrate_task", &EpisodeFinder::Migrate},
        {"kprobe_event", &EpisodeFinder::HitKprobe}};
    const auto found = kHandlers.find(layout.format.name);
    return found == kHandlers.end() ? nullptr : found->second;
  }

  ThreadEpisodes& ThreadOf(const EventWithId& event) { return found_.threads[event.utid]; }
  Episode Starting(const EventWithId& event, Activity activity, std::string_view detail) {
    return {.ts = event.ts, .activity = activity, .detail = details_.Intern(detail)};
  }

  // A hard interrupt within a soft one counts as a part of that.
  void EnterIrq(const EventWithId& event) {
    if (event.utid == kIdle || in_soft_irq_[event.cpu] == event.utid) return;
    fields_.Select(event);
    Open(Starting(event, Activity::kInterrupts, "irq " + std::string(fields_.Text("name"))),
         &ThreadOf(event).interrupts);
  }
  void LeaveIrq(const EventWithId& event) {
    if (in_soft_irq_[event.cpu] != event.utid)
      Close(event.ts, Activity::kInterrupts, &ThreadOf(event).interrupts);
  }
  void EnterSoftIrq(const EventWithId& event) {
    // For ksoftirqd, they are its work.
    const std::string_view thread = trace_.strings[trace_.threads[event.utid].name];
    if (event.utid == kIdle || thread.starts_with("ksoftirqd/")) return;
    in_soft_irq_[event.cpu] = event.utid;
    fields_.Select(event);
    const uint64_t vector = fields_.Number("vec");
    const std::string name(vector < std::size(kSoftIrqs) ? kSoftIrqs[vector] : "?");
    Open(Starting(event, Activity::kInterrupts, "softirq " + name), &ThreadOf(event).interrupts);
  }
  void LeaveSoftIrq(const EventWithId& event) {
    in_soft_irq_[event.cpu] = kIdle;
    Close(event.ts, Activity::kInterrupts, &ThreadOf(event).interrupts);
  }

  void BeginMachineReclaim(const EventWithId& event) {
    Open(Starting(event, Activity::kReclaim, "machine"), &ThreadOf(event).memory_work);
  }
  void BeginCgroupReclaim(const EventWithId& event) {
    Open(Starting(event, Activity::kReclaim, "cgroup"), &ThreadOf(event).memory_work);
  }
  void EndReclaim(const EventWithId& event) {
    Close(event.ts, Activity::kReclaim, &ThreadOf(event).memory_work);
  }
  void BeginCompaction(const EventWithId& event) {
    Open({.ts = event.ts, .activity = Activity::kCompaction}, &ThreadOf(event).memory_work);
  }
  void EndCompaction(const EventWithId& event) {
    Close(event.ts, Activity::kCompaction, &ThreadOf(event).memory_work);
  }

  void AddCall(const EventWithId& event) { call_reader_.AddCall(event); }
  void AddSighting(const EventWithId& event) { call_reader_.AddSighting(event); }
  void AddExchange(const EventWithId& event) { call_reader_.AddExchange(event); }

  void BeginSync(const EventWithId& event) {
    Open({.ts = event.ts, .activity = Activity::kSync}, &ThreadOf(event).syncs);
  }
  void EndSync(const EventWithId& event) {
    Close(event.ts, Activity::kSync, &ThreadOf(event).syncs);
  }

  void EnterFutex(const EventWithId& event) {
    EndLockRequest(event);
    fields_.Select(event);
    if (WaitsForMutex(fields_.Number("op"), fields_.Number("val")))
      Open(Starting(event, Activity::kLock, "mutex"), &ThreadOf(event).requests);
  }
  void LeaveFutex(const EventWithId& event) {
    EndLockRequest(event);
    call_reader_.AddFutexResult(event);
  }
  void TryFileLock(const EventWithId& event) {
    constexpr int64_t kDeferred = 1;
    EndLockRequest(event);
    fields_.Select(event);
    if (fields_.Number("ret") == kDeferred)
      Open(Starting(event, Activity::kLock, "file lock"), &ThreadOf(event).requests);
  }
  void EndLockRequest(const EventWithId& event) {
    Close(event.ts, Activity::kLock, &ThreadOf(event).requests);
  }

  void SendTransaction(const EventWithId& event) {
    constexpr int64_t kOneWayFlag = 1;
    fields_.Select(event);
    const bool is_reply = fields_.Number("reply") != 0;
    // The kernel names the thread of a call only if that thread is waiting for the caller.
    if (!is_reply)
      calls_[fields_.Number("debug_id")] = {event.utid, fields_.Number("to_thread") != 0};

    bool waits = !is_reply && (fields_.Number("flags") & kOneWayFlag) == 0;
    if (is_reply && callbacks_being_served_[event.utid] > 0) {
      --callbacks_being_served_[event.utid];
      waits = true;
    }
    if (waits) Open({.ts = event.ts, .activity = Activity::kBinder}, &ThreadOf(event).requests);
  }
  void ReceiveTransaction(const EventWithId& event) {
    fields_.Select(event);
    const auto call = calls_.extract(fields_.Number("debug_id"));
    std::vector<Episode>& requests = ThreadOf(event).requests;
    if (!IsOpen(requests) || requests.back().activity != Activity::kBinder) return;
    const bool is_anothers_call = call && call.mapped().caller != event.utid;
    // The thread is free for a new call, so its own had failed.
    if (is_anothers_call && !call.mapped().is_callback) return requests.pop_back();
    if (is_anothers_call) ++callbacks_being_served_[event.utid];
    requests.back().end = event.ts;
  }

  void Migrate(const EventWithId& event) {
    fields_.Select(event);
    const std::vector<uint32_t>& namesakes = utids_by_tid_[fields_.Number("pid")];
    // The kernel reuses IDs, so it is the latest that had started.
    const auto thread = std::find_if(namesakes.rbegin(), namesakes.rend(), [&](uint32_t utid) {
      return trace_.threads[utid].start_ts.value_or(INT64_MIN) <= event.ts;
    });
    if (thread == namesakes.rend()) return;
    found_.threads[*thread].migrations.push_back(
        {event.ts, static_cast<uint16_t>(fields_.Number("orig_cpu")),
         static_cast<uint16_t>(fields_.Number("dest_cpu"))});
  }

  void HitKprobe(const EventWithId& event) {
    fields_.Select(event);
    const std::string_view function = fields_.Text("name");
    if (function == "unthrottle_cfs_rq") found_.unthrottlings[kAnyQueue].push_back(event.ts);
    if (function.starts_with("throttle_cfs_rq") && !fields_.is_in_interrupt() &&
        !FollowsWaking(event))
      found_.throttlings.push_back({event.ts, event.utid, event.cpu, last_queues_[event.cpu]});
  }

  // It comes just before or after the kprobe's own event, in which no other can be on that CPU.
  void NoteQueue(const EventWithId& event) {
    constexpr int64_t kLongestSkew = 100'000;
    fields_.Select(event);
    const int64_t queue = fields_.Number("queue");
    if (fields_.Number("is_throttled") == 0) return found_.unthrottlings[queue].push_back(event.ts);
    last_queues_[event.cpu] = queue;
    for (auto each = found_.throttlings.rbegin();
         each != found_.throttlings.rend() && event.ts - each->ts < kLongestSkew; ++each) {
      if (each->cpu == event.cpu) each->queue = queue;
    }
  }

  // A cgroup is also throttled as one of its threads is woken, and then a stranger is on the CPU.
  bool FollowsWaking(const EventWithId& event) const {
    constexpr uint32_t kFarthest = 256;
    for (uint32_t back = 1; back <= std::min(event.id, kFarthest); ++back) {
      const EventRow earlier = trace_.events[event.id - back];
      if (earlier.cpu != event.cpu) continue;
      const std::string& name = trace_.layouts[earlier.layout].format.name;
      if (name == "cpu_quota") continue;
      const bool is_just_before = event.ts - earlier.ts < 100'000;
      return is_just_before && (name == "sched_waking" || name == "sched_migrate_task");
    }
    return false;
  }

  // A binder call that fails gets no reply, and the end of anything may be among lost events.
  void DropWhatMayHaveEnded() {
    const bool has_losses = !trace_.stats.Describe(Stats::Severity::kDataLoss).empty();
    for (ThreadEpisodes& thread : found_.threads) {
      if (IsOpen(thread.interrupts)) thread.interrupts.pop_back();
      if (IsOpen(thread.memory_work) && has_losses) thread.memory_work.pop_back();
      if (IsOpen(thread.syncs) && has_losses) thread.syncs.pop_back();
      if (IsOpen(thread.requests) && thread.requests.back().activity == Activity::kBinder)
        thread.requests.pop_back();
    }
  }

  const TraceModel& trace_;
  StringPool& details_;
  EventFieldReader fields_;
  std::unordered_map<int64_t, std::vector<uint32_t>> utids_by_tid_;
  // By CPU: the thread that a soft interrupt has interrupted, or kIdle.
  std::unordered_map<uint16_t, uint32_t> in_soft_irq_;
  // By CPU: the queue that was throttled last.
  std::unordered_map<uint16_t, int64_t> last_queues_;
  struct BinderCall {
    uint32_t caller;
    bool is_callback;
  };
  // Those not yet received, by their IDs.
  std::unordered_map<int64_t, BinderCall> calls_;
  // By utid. After each, the thread goes back to waiting for its own reply.
  std::unordered_map<uint32_t, int> callbacks_being_served_;
  Episodes found_;
  CallReader call_reader_{trace_, &details_, &found_};
};

}  // namespace

Episodes FindEpisodes(const TraceModel& trace, const LostTime& lost, StringPool* details) {
  Episodes found = EpisodeFinder(trace, details).Find();
  // The end that follows a loss may be another episode's.
  for (ThreadEpisodes& thread : found.threads) {
    for (auto* const list :
         {&thread.interrupts, &thread.memory_work, &thread.requests, &thread.syncs}) {
      for (Episode& episode : *list) episode.end = lost.KnownUntil({episode.ts, episode.end});
    }
  }
  return found;
}

bool WasWokenWhileRunning(const TraceModel& trace, const ThreadStateRow& running) {
  constexpr uint32_t kFarthest = 64;
  EventFieldReader fields(trace);
  const uint32_t end = trace.events.CountUntil(running.ts + running.dur);
  for (uint32_t back = 1; back <= std::min(end, kFarthest); ++back) {
    const EventWithId event{trace.events[end - back], end - back};
    if (event.ts <= running.ts) break;
    if (trace.layouts[event.layout].format.name != "sched_waking") continue;
    fields.Select(event);
    if (fields.Number("pid") == trace.threads[running.utid].tid) return true;
  }
  return false;
}

}  // namespace tracerd
