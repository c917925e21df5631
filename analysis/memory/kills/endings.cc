#include "analysis/memory/kills/endings.h"

#include <algorithm>
#include <csignal>

#include "analysis/memory/thresholds.h"

namespace tracerd {
namespace {

using fact::Signal;

constexpr int kEndingSignals[] = {SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGKILL, SIGTERM};
// These end it only if it has no handler: a JVM catches some of them all the time.
constexpr int kCrashSignals[] = {SIGSEGV, SIGBUS, SIGILL,  SIGFPE,
                                 SIGTRAP, SIGSYS, SIGXCPU, SIGXFSZ};
// By default these are ignored, or only stop or continue a process.
constexpr int kHarmlessSignals[] = {SIGCHLD, SIGCONT, SIGSTOP, SIGTSTP,
                                    SIGTTIN, SIGTTOU, SIGURG,  SIGWINCH};

// The time that a process is given to shut down.
constexpr int64_t kGracePeriod = 5 * kSecond;
// earlyoom waits that long. An eviction gives 2 s and a slow node adds some, but a deletion
// gives 30.
constexpr int64_t kKillersPatience = 10 * kSecond;
// The caller of `exit` may be gone a moment before the other threads notice.
constexpr int64_t kExitSkew = 250 * kMillisecond;
// From a signal to its delivery, and from the choice of a victim to its last mark.
constexpr int64_t kLongestDelivery = 100 * kMillisecond;
constexpr int64_t kLongestDeath = kSecond;
// Between the times that two instances give to one event.
constexpr int64_t kLongestSkew = 20 * kMillisecond;

bool IsEnding(const Signal& signal) {
  return std::ranges::count(kEndingSignals, signal.number) != 0 ||
         (std::ranges::count(kCrashSignals, signal.number) != 0 &&
          signal.step == Signal::kTakenByDefault);
}

bool IsContainerRuntime(std::string_view program) { return program == "runc" || program == "crun"; }

}  // namespace

Endings::Task* Endings::FindProcess(int64_t ts, uint32_t upid) {
  const bool has_ended = trace_.processes[upid].end_ts.value_or(INT64_MAX) < ts;
  return has_ended && !tasks_.contains(upid) ? nullptr : &tasks_[upid];
}

Endings::Task* Endings::FindThread(int64_t ts, uint32_t utid) {
  const uint32_t upid = trace_.threads[utid].upid;
  return upid == kNone ? &lone_threads_[utid] : FindProcess(ts, upid);
}

void Endings::Add(int64_t ts, const Signal& signal) {
  Task* const task = FindThread(ts, signal.utid);
  if (task == nullptr) return;
  const bool is_sending = signal.step <= Signal::kNotQueued;
  if (!is_sending && signal.number == SIGKILL) {
    if (task->killed_threads.empty()) task->threads_killed_ts = ts;
    task->killed_threads.insert(signal.utid);
  } else if (IsEnding(signal)) {
    task->ending_signal_ts = ts;
  }
  is_sending ? NoteSending(ts, signal, task) : NoteDelivery(ts, signal, task);
}

void Endings::NoteSending(int64_t ts, const Signal& signal, Task* task) {
  if (signal.number == SIGKILL && signal.is_from_kernel) task->kernels_sigkill_ts = ts;
  if (signal.step == Signal::kQueued && signal.number == SIGKILL) {
    NoteFatal({ts, signal}, task);
  } else if (signal.step == Signal::kQueued &&
             std::ranges::count(kHarmlessSignals, signal.number) == 0) {
    task->pending_signals[signal.number] = {ts, signal};
  }

  const uint32_t victim = trace_.threads[signal.utid].upid;
  const uint32_t sender = trace_.threads[signal.sender_utid].upid;
  if (victim == kNone || victim == sender) return;
  if (IsContainerRuntime(trace_.ProgramOf(sender))) return NoteStopOfContainer(ts, signal, task);
  const std::optional<Killer> daemon = FindDaemon(sender);
  if (!daemon) return;
  const KillMark mark{.killer = *daemon, .upid = victim, .running_utid = signal.sender_utid};
  if (signal.number == SIGKILL) AddKill(ts, mark, task);
  if (signal.number != SIGTERM) return;
  task->request_to_end = {ts, mark};
  possible_kill_ts_ = ts + kKillersPatience;
}

// The first signal counts, whichever the image asks for, since SIGKILL follows if it is not obeyed.
void Endings::NoteStopOfContainer(int64_t ts, const Signal& signal, Task* task) {
  if (!IsEnding(signal) || std::exchange(task->is_stopped_by_runtime, true)) return;
  const uint32_t victim = trace_.threads[signal.utid].upid;
  const std::optional<Evictions::Shortage> shortage =
      evictions_->FindShortage(trace_.processes[victim].cgroup, ts);
  if (!shortage) return;
  // An account that began earlier may know that it is due.
  possible_kill_ts_ = ts + kKillersPatience;
  if (!shortage->is_eviction_due) return;
  const KillMark mark{.killer = Killer::kKubelet,
                      .upid = victim,
                      .running_utid = signal.sender_utid,
                      .room_for_pods = shortage->room};
  task->request_to_end = {ts, mark};
}

void Endings::NoteDelivery(int64_t ts, const Signal& signal, Task* task) {
  const auto sent = task->pending_signals.extract(signal.number);
  if (sent && signal.step == Signal::kTakenByDefault) NoteFatal(sent.mapped(), task);
  if (signal.number != SIGKILL) return;
  // The kernel turns a fatal signal that dumps no core into SIGKILL before it is delivered.
  for (const auto& [number, pending] : task->pending_signals) {
    if (ts - pending.ts < kLongestDelivery) NoteFatal(pending, task);
  }
}

void Endings::NoteFatal(const FatalSignal& signal, Task* task) {
  if (!std::exchange(task->has_fatal_signal, true)) on_fatal_signal_(signal);
}

std::optional<Killer> Endings::FindDaemon(uint32_t upid) const {
  const std::string_view program = trace_.ProgramOf(upid);
  if (program == "lmkd") return Killer::kLowMemory;
  for (const Killer killer : {Killer::kSystemdOomd, Killer::kEarlyoom, Killer::kOomd}) {
    if (program == NameOf(killer)) return killer;
  }
  return std::nullopt;
}

void Endings::Add(int64_t ts, const fact::Mark& fact) {
  const KillMark& mark = trace_.memory.marks[fact.id];
  Task* const task = FindProcess(ts, mark.upid);
  if (task == nullptr || (mark.killer == Killer::kOom && !IsKernelsKill(ts, mark, *task))) return;
  AddKill(ts, mark, task);
  // lmkd's signal may have come first, or a marker that says less.
  for (Kill& kill : kills_) {
    if (kill.mark.upid != mark.upid || !mark.lmkd_reason) continue;
    kill.mark.lmkd_reason = mark.lmkd_reason;
    kill.mark.oom_score_adj = mark.oom_score_adj;
  }
}

bool Endings::IsKernelsKill(int64_t ts, const KillMark& mark, const Task& task) const {
  if (mark.are_signals_recorded) return task.kernels_sigkill_ts > ts - kLongestDeath;
  const bool was_dying = task.last_ts || !task.killed_threads.empty();
  return !was_dying && !(mark.is_its_own && IsThreadOfLastVictim(ts, mark));
}

// A thread that the trace never placed passes for a process. Its address space gives it away.
bool Endings::IsThreadOfLastVictim(int64_t ts, const KillMark& mark) const {
  const auto is_unplaced = [this](uint32_t upid) {
    return !trace_.processes[upid].start_ts && trace_.processes[upid].cmdline == StringId::kNull;
  };
  const auto& [last_ts, last] = last_victim_;
  return last.virtual_size && last.virtual_size == mark.virtual_size &&
         ts - last_ts < kLongestDeath && (is_unplaced(mark.upid) || is_unplaced(last.upid));
}

void Endings::AddKill(int64_t ts, const KillMark& mark, Task* task) {
  if (task->kill_ts) return;
  task->kill_ts = ts;
  last_victim_ = {ts, mark};
  kills_.insert(std::ranges::upper_bound(kills_, ts, {}, &Kill::ts),
                {.ts = ts,
                 .mark = mark,
                 .trigger_upid = trace_.threads[mark.running_utid].upid,
                 .samples_ts = ts});
}

void Endings::Add(int64_t ts, const fact::Exec& exec) {
  Task* const task = FindProcess(ts, exec.upid);
  if (task == nullptr || task->kill_ts) return;
  // `exec` has ended its other threads, and has let go of its memory.
  task->last_ts.reset();
  task->killed_threads.clear();
}

void Endings::Add(int64_t ts, const fact::ThreadExit& exit) {
  if (lone_threads_.erase(exit.utid) != 0 || trace_.threads[exit.utid].upid == kNone) return;
  Task* const task = FindThread(ts, exit.utid);
  if (task != nullptr && !task->killed_threads.contains(exit.utid))
    task->spared_thread_exit_ts = ts;
}

void Endings::NoteLastMoment(int64_t ts, uint32_t upid) {
  Task* const task = FindProcess(ts, upid);
  if (task == nullptr || task->last_ts) return;
  task->last_ts = ts;
  if (!task->request_to_end) return;
  const auto& [request_ts, mark] = *task->request_to_end;
  if (ts - request_ts >= kKillersPatience) return;
  AddKill(request_ts, mark, task);
  if (mark.killer == Killer::kKubelet) evictions_->NoteEviction(ts);
}

std::optional<Kill> Endings::TakeKill(int64_t until_ts) {
  if (kills_.empty() || kills_.front().ts > until_ts) return std::nullopt;
  Kill kill = std::move(kills_.front());
  kills_.pop_front();
  while (!stacks_.empty() && stacks_.front().first < kill.ts - kLongestSkew) stacks_.pop_front();
  int64_t least_skew = kLongestSkew + 1;
  for (const auto& [ts, cause] : stacks_) {
    if (kill.mark.killer != Killer::kOom || std::abs(ts - kill.ts) >= least_skew) break;
    least_skew = std::abs(ts - kill.ts);
    kill.cause = cause;
    kill.samples_ts = ts;
  }
  return kill;
}

std::optional<int64_t> Endings::FindKillTime(uint32_t upid) const {
  const auto found = tasks_.find(upid);
  return found == tasks_.end() ? std::nullopt : found->second.kill_ts;
}

Fate Endings::FateOf(uint32_t upid) const {
  const auto found = tasks_.find(upid);
  if (found == tasks_.end()) return Fate::kRunning;
  const Task& task = found->second;
  if (task.kill_ts) return Fate::kKilled;
  if (!task.last_ts) return Fate::kRunning;
  const int64_t grace_ts = *task.last_ts - kGracePeriod;
  const bool was_none_spared = !task.killed_threads.empty() && task.threads_killed_ts >= grace_ts &&
                               task.spared_thread_exit_ts <= task.threads_killed_ts - kExitSkew;
  return task.ending_signal_ts >= grace_ts || was_none_spared ? Fate::kStopped : Fate::kFinished;
}

}  // namespace tracerd
