// The one place that decides how a process ended: by itself, by a signal or for lack of memory.
//
// The kernel marks threads, not processes, and not only those that it kills: any thread that is
// dying anyway is marked when memory is short, so that it may use the reserves. A real victim has
// just been sent the kernel's SIGKILL. Daemons that kill before the kernel has to only send a
// signal, and are known by their names. So is Android's lmkd, where its marker is missing. The
// kubelet has a container's runtime send it, which counts only when an eviction is due.
//
// Facts come here as they are pushed. So when a process's end is applied, what followed it is
// known.

#ifndef TRACERD_ANALYSIS_MEMORY_KILLS_ENDINGS_H_
#define TRACERD_ANALYSIS_MEMORY_KILLS_ENDINGS_H_

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>

#include "analysis/memory/kills/evictions.h"
#include "analysis/memory/kills/kill.h"

namespace tracerd {

class Endings {
 public:
  // The polls that `evictions` looks at must be pushed to as early as this is.
  Endings(const TraceModel& trace, Evictions* evictions,
          std::function<void(const FatalSignal&)> on_fatal_signal)
      : trace_(trace), evictions_(evictions), on_fatal_signal_(std::move(on_fatal_signal)) {}

  void Add(int64_t ts, const fact::Signal& signal);
  void Add(int64_t ts, const fact::Mark& mark);
  void Add(int64_t ts, const fact::OomStack& stack) { stacks_.emplace_back(ts, stack.cause); }
  void Add(int64_t ts, const fact::Exec& exec);
  void Add(int64_t ts, const fact::Teardown& teardown) { NoteLastMoment(ts, teardown.upid); }
  void Add(int64_t ts, const fact::ThreadExit& exit);
  void Add(int64_t ts, const fact::End& end) { NoteLastMoment(ts, end.upid); }

  // The next kill up to that time, with its first five fields. Each process has one at most.
  std::optional<Kill> TakeKill(int64_t until_ts);
  // If a process was asked to end since the last call: the time by which it is settled whether that
  // was a kill.
  std::optional<int64_t> TakePossibleKillTime() { return std::exchange(possible_kill_ts_, {}); }
  Fate FateOf(uint32_t upid) const;
  std::optional<int64_t> FindKillTime(uint32_t upid) const;
  void Forget(uint32_t upid) { tasks_.erase(upid); }

 private:
  struct Task {
    std::optional<int64_t> kill_ts;
    bool has_fatal_signal = false;
    // When it began to let go of its memory, or else ended.
    std::optional<int64_t> last_ts;
    std::optional<int64_t> ending_signal_ts;
    std::optional<int64_t> kernels_sigkill_ts;
    // By number, those that it has not been seen to handle.
    std::map<int32_t, FatalSignal> pending_signals;
    // earlyoom and the kubelet ask first. That is a kill only if the process ends soon.
    std::optional<std::pair<int64_t, KillMark>> request_to_end;
    bool is_stopped_by_runtime = false;
    // The kernel ends a process by delivering SIGKILL to its threads. It does so for `exit` too,
    // but then spares the thread that called it.
    std::set<uint32_t> killed_threads;
    int64_t threads_killed_ts = 0;
    std::optional<int64_t> spared_thread_exit_ts;
  };

  // A thread that the trace has put in no process stands for one. Null if it ended long ago.
  Task* FindProcess(int64_t ts, uint32_t upid);
  Task* FindThread(int64_t ts, uint32_t utid);
  void NoteSending(int64_t ts, const fact::Signal& signal, Task* task);
  void NoteStopOfContainer(int64_t ts, const fact::Signal& signal, Task* task);
  void NoteDelivery(int64_t ts, const fact::Signal& signal, Task* task);
  void NoteFatal(const FatalSignal& signal, Task* task);
  void NoteLastMoment(int64_t ts, uint32_t upid);
  std::optional<Killer> FindDaemon(uint32_t upid) const;
  bool IsKernelsKill(int64_t ts, const KillMark& mark, const Task& task) const;
  bool IsThreadOfLastVictim(int64_t ts, const KillMark& mark) const;
  void AddKill(int64_t ts, const KillMark& mark, Task* task);

  const TraceModel& trace_;
  Evictions* const evictions_;
  const std::function<void(const FatalSignal&)> on_fatal_signal_;
  // By upid, and by utid.
  std::unordered_map<uint32_t, Task> tasks_;
  std::unordered_map<uint32_t, Task> lone_threads_;
  // These two are in the order of time.
  std::deque<Kill> kills_;
  std::deque<std::pair<int64_t, fact::OomStack::Cause>> stacks_;
  std::pair<int64_t, KillMark> last_victim_;
  std::optional<int64_t> possible_kill_ts_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_KILLS_ENDINGS_H_
