// Gives each thread and process its own ID, although the kernel reuses theirs.

#ifndef TRACERD_ANALYSIS_IMPORTERS_TASK_TRACKER_H_
#define TRACERD_ANALYSIS_IMPORTERS_TASK_TRACKER_H_

#include <cstdint>
#include <functional>
#include <map>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "analysis/model/trace_model.h"

namespace tracerd {

class TaskTracker {
 public:
  explicit TaskTracker(TraceModel* trace);

  // Before the events: which process a thread is in, as the trace says at some time. Names are
  // read after a thread's first events, so ProcessOf looks ahead in these.
  void Foresee(int64_t tid, int64_t ts, int64_t pid) { foreseen_[{tid, ts}] = pid; }
  void SetTime(int64_t ts) {
    now_ = ts;
    if (ts >= next_sweep_ts_) ForgetWhatHasGone();
  }
  // It never goes back, though a packet's own time may.
  int64_t now() const { return now_; }

  // The living thread or process of that kernel ID, made if there is none.
  uint32_t Thread(int64_t tid) {
    CacheEntry& cached = cache_[tid & (kCacheSize - 1)];
    if (cached.tid != tid || cached.utid == kNone) cached = {tid, FindOrAddThread(tid)};
    return cached.utid;
  }
  uint32_t Process(int64_t pid);
  // A thread whose process the trace never tells is a process of its own.
  uint32_t ProcessOf(uint32_t utid);

  // A thread that is known to be in another process is replaced.
  uint32_t ThreadIn(int64_t tid, int64_t pid);
  uint32_t StartThread(int64_t tid, uint32_t upid);
  uint32_t StartProcess(int64_t pid, uint32_t parent_upid);
  // A thread still runs a little after its exit, so its ID is released only when it is freed.
  // A process ends with its last thread, which need not be its main thread.
  void Exit(int64_t tid);
  void Free(int64_t tid);
  // The recorder has found the task gone. That is its end, unless an event has told of it. Its ID
  // stays its own, since it leaves /proc a moment before its last events.
  void NoteAbsence(int64_t tid);
  // The recorder has found a task with this ID, which is a new one if the last was found gone.
  void NotePresence(int64_t tid);
  // After `exec` in a thread, which takes over the main thread's ID.
  void Retire(int64_t tid);

  // The last process that has had this ID, even if it ended a moment ago, or kNone.
  uint32_t FindLatestProcess(int64_t pid) const;
  // One that has ended, and of which nothing else is known.
  uint32_t AddEndedProcess(int64_t pid);
  // Its program lets go of its address space, or is killed for memory.
  void BeginTeardown(uint32_t upid);
  // Newer kernels tell of an exit before its teardown, and the last sizes come between the two.
  void PostponeEnd(int64_t ts, uint32_t upid);
  void MoveToCgroup(uint32_t upid, uint32_t cgroup);
  // Nothing more is heard of a task some time after its ID was released. `forget` then gets it.
  void OnForgotten(std::function<void(Owner)> forget) { forgetters_.push_back(std::move(forget)); }

  void SetName(uint32_t utid, std::string_view name);
  // Fills in what the trace has left out.
  void Finish();

 private:
  static constexpr size_t kCacheSize = 256;
  struct CacheEntry {
    int64_t tid = 0;
    uint32_t utid = kNone;
  };

  uint32_t FindOrAddThread(int64_t tid);
  uint32_t AddProcess(int64_t pid, uint32_t main_utid);
  uint32_t Join(uint32_t utid, uint32_t upid);
  bool WasListedBeforeItsStart(int64_t tid);
  bool HasLivingThread(uint32_t upid);
  void MarkEnd(uint32_t utid);
  void MarkLastEnd(uint32_t utid);
  void Release(int64_t tid);
  void EndProcess(uint32_t upid);
  void ForgetWhatHasGone();
  void Forget(Owner task);

  TraceModel* const trace_;
  int64_t now_ = 0;
  std::array<CacheEntry, kCacheSize> cache_;
  std::unordered_map<int64_t, uint32_t> threads_;
  // Threads that have exited, and whose ID was reused before they were freed.
  std::unordered_map<int64_t, uint32_t> unfreed_;
  // The IDs of those that the recorder has found gone.
  std::unordered_set<int64_t> absent_;
  // When the recorder listed those that were unknown until then, by their IDs.
  std::unordered_map<int64_t, int64_t> first_listed_;
  // Threads whose process is only a guess.
  std::unordered_set<uint32_t> guessed_;
  std::map<std::pair<int64_t, int64_t>, int64_t> foreseen_;
  // By upid: its threads but for the main one. Some may have ended.
  std::unordered_map<uint32_t, std::vector<uint32_t>> other_threads_;
  // Processes whose main thread has exited.
  std::unordered_set<uint32_t> leaderless_;
  // By pid.
  std::unordered_map<int64_t, uint32_t> latest_processes_;
  // The tasks that have gone since the last sweep, and in the period before that.
  std::vector<Owner> just_gone_;
  std::vector<Owner> long_gone_;
  int64_t next_sweep_ts_ = 0;
  std::vector<std::function<void(Owner)>> forgetters_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_IMPORTERS_TASK_TRACKER_H_
