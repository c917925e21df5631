#include "analysis/importers/task_tracker.h"

#include "analysis/names/process_names.h"
#include "base/clock.h"
#include "base/credentials/credentials.h"

namespace tracerd {

TaskTracker::TaskTracker(TraceModel* trace) : trace_(trace) {
  SetName(Thread(0), "swapper");
  trace_->processes[Process(0)].is_kernel_thread = true;
}

uint32_t TaskTracker::FindOrAddThread(int64_t tid) {
  const auto [entry, is_new] = threads_.try_emplace(tid, trace_->threads.size());
  if (is_new) trace_->threads.Add({.tid = tid});
  return entry->second;
}

uint32_t TaskTracker::AddProcess(int64_t pid, uint32_t main_utid) {
  return trace_->threads[main_utid].upid = latest_processes_[pid] =
             trace_->processes.Add({.pid = pid});
}

uint32_t TaskTracker::FindLatestProcess(int64_t pid) const {
  const auto found = latest_processes_.find(pid);
  return found == latest_processes_.end() ? kNone : found->second;
}

uint32_t TaskTracker::AddEndedProcess(int64_t pid) {
  const uint32_t upid = trace_->processes.Add({.pid = pid, .end_ts = now_});
  if (latest_processes_.try_emplace(pid, upid).second) just_gone_.push_back(Owner::Process(upid));
  return upid;
}

void TaskTracker::BeginTeardown(uint32_t upid) {
  if (trace_->processes[upid].teardown_ts) return;
  trace_->processes[upid].teardown_ts = now_;
  trace_->AddFact(now_, fact::Teardown{upid});
}

void TaskTracker::PostponeEnd(int64_t ts, uint32_t upid) {
  ProcessRow& process = trace_->processes[upid];
  if (!process.end_ts || process.teardown_ts) return;
  process.end_ts = ts + 1;
  trace_->AddFact(ts, fact::End{upid});
}

void TaskTracker::MoveToCgroup(uint32_t upid, uint32_t cgroup) {
  if (std::exchange(trace_->processes[upid].cgroup, cgroup) != cgroup)
    trace_->AddFact(now_, fact::Move{upid, cgroup});
}

uint32_t TaskTracker::Process(int64_t pid) {
  uint32_t utid = Thread(pid);
  if (const uint32_t upid = trace_->threads[utid].upid; upid != kNone) {
    guessed_.erase(utid);
    if (trace_->processes[upid].pid == pid) return upid;
    Release(pid);
    utid = Thread(pid);
  }
  return AddProcess(pid, utid);
}

uint32_t TaskTracker::ProcessOf(uint32_t utid) {
  if (trace_->threads[utid].upid != kNone) return trace_->threads[utid].upid;
  const int64_t tid = trace_->threads[utid].tid;
  const auto next = foreseen_.lower_bound({tid, now_});
  const bool is_foreseen = next != foreseen_.end() && next->first.first == tid;
  if (is_foreseen && next->second != tid) return Join(utid, Process(next->second));
  if (!is_foreseen) guessed_.insert(utid);
  return AddProcess(tid, utid);
}

uint32_t TaskTracker::ThreadIn(int64_t tid, int64_t pid) {
  if (tid == 0) return kIdle;
  const uint32_t upid = Process(pid);
  uint32_t utid = Thread(tid);
  const uint32_t known = trace_->threads[utid].upid;
  if (known != kNone && known != upid && guessed_.erase(utid) == 0) {
    Release(tid);
    utid = Thread(tid);
  }
  Join(utid, upid);
  return utid;
}

// A list has the time at which its reading began, and may have tasks that started meanwhile.
bool TaskTracker::WasListedBeforeItsStart(int64_t tid) {
  constexpr int64_t kLongestReading = kNanosPerSecond;
  const auto listed = first_listed_.extract(tid);
  return listed && now_ - listed.mapped() < kLongestReading && !trace_->threads[Thread(tid)].end_ts;
}

uint32_t TaskTracker::StartThread(int64_t tid, uint32_t upid) {
  if (WasListedBeforeItsStart(tid)) {
    const uint32_t utid = Thread(tid);
    ThreadRow& listed = trace_->threads[utid];
    const bool is_main = listed.upid != kNone && trace_->processes[listed.upid].pid == tid;
    if (upid == kNone ? is_main : listed.upid == upid) {
      listed.start_ts = now_;
      return utid;
    }
  }
  if (const auto old = threads_.find(tid); old != threads_.end()) {
    const ThreadRow& earlier = trace_->threads[old->second];
    if (earlier.end_ts) {
      unfreed_[tid] = old->second;
    } else if (earlier.start_ts) {
      // Its exit was lost, and its memory must not count for ever.
      MarkLastEnd(old->second);
    }
  }
  Release(tid);
  const uint32_t utid = Thread(tid);
  trace_->threads[utid].start_ts = now_;
  if (upid != kNone) Join(utid, upid);
  return utid;
}

uint32_t TaskTracker::StartProcess(int64_t pid, uint32_t parent_upid) {
  const uint32_t utid = StartThread(pid, kNone);
  ProcessRow& process =
      trace_->processes[trace_->threads[utid].upid != kNone ? Process(pid) : AddProcess(pid, utid)];
  process.start_ts = now_;
  process.parent_upid = parent_upid;
  return utid;
}

uint32_t TaskTracker::Join(uint32_t utid, uint32_t upid) {
  ThreadRow& thread = trace_->threads[utid];
  if (thread.upid != upid && thread.tid != trace_->processes[upid].pid)
    other_threads_[upid].push_back(utid);
  return thread.upid = upid;
}

bool TaskTracker::HasLivingThread(uint32_t upid) {
  std::vector<uint32_t>& threads = other_threads_[upid];
  while (!threads.empty() && trace_->threads[threads.back()].end_ts) threads.pop_back();
  return !threads.empty();
}

void TaskTracker::MarkEnd(uint32_t utid) {
  ThreadRow& thread = trace_->threads[utid];
  thread.end_ts = now_;
  if (thread.upid == kNone) return;
  if (trace_->processes[thread.upid].pid == thread.tid) leaderless_.insert(thread.upid);
  if (leaderless_.contains(thread.upid) && !HasLivingThread(thread.upid)) EndProcess(thread.upid);
}

void TaskTracker::EndProcess(uint32_t upid) {
  leaderless_.erase(upid);
  ProcessRow& process = trace_->processes[upid];
  process.end_ts = now_;
  if (!process.exit_ts) process.exit_ts = now_;
  trace_->AddFact(now_, fact::End{upid});
}

void TaskTracker::Exit(int64_t tid) {
  unfreed_.erase(tid);
  if (tid == 0) return;
  trace_->AddFact(now_, fact::ThreadExit{Thread(tid)});
  MarkEnd(Thread(tid));
}

void TaskTracker::MarkLastEnd(uint32_t utid) {
  // A main thread goes last, so any exit that is still awaited was lost.
  const ThreadRow& thread = trace_->threads[utid];
  if (thread.upid != kNone && trace_->processes[thread.upid].pid == thread.tid)
    other_threads_.erase(thread.upid);
  MarkEnd(utid);
}

void TaskTracker::Free(int64_t tid) {
  if (unfreed_.erase(tid) != 0 || tid == 0) return;
  MarkLastEnd(Thread(tid));
  Release(tid);
}

void TaskTracker::NoteAbsence(int64_t tid) {
  const auto found = threads_.find(tid);
  if (found == threads_.end() || tid == 0) return;
  if (absent_.insert(tid).second) just_gone_.push_back(Owner::Thread(found->second));
  const ThreadRow& thread = trace_->threads[found->second];
  if (!thread.end_ts) return MarkLastEnd(found->second);
  // The main thread had exited, and the exit of another was lost.
  const bool is_main = thread.upid != kNone && trace_->processes[thread.upid].pid == tid;
  if (is_main && leaderless_.contains(thread.upid)) EndProcess(thread.upid);
}

void TaskTracker::NotePresence(int64_t tid) {
  if (absent_.contains(tid)) Release(tid);
  if (!threads_.contains(tid)) first_listed_[tid] = now_;
}

void TaskTracker::Retire(int64_t tid) {
  const uint32_t upid = ProcessOf(Thread(tid));
  trace_->threads[Thread(tid)].end_ts = now_;
  Release(tid);
  // The old main thread has exited, but the process lives on.
  trace_->processes[upid].end_ts.reset();
  leaderless_.erase(upid);
  const uint32_t main_utid = Thread(trace_->processes[upid].pid);
  trace_->threads[main_utid].end_ts.reset();
}

void TaskTracker::Release(int64_t tid) {
  if (tid == 0) return;
  first_listed_.erase(tid);
  const auto released = threads_.extract(tid);
  if (absent_.erase(tid) == 0 && released) just_gone_.push_back(Owner::Thread(released.mapped()));
  cache_[tid & (kCacheSize - 1)] = {};
}

void TaskTracker::ForgetWhatHasGone() {
  // Longer than the recorder may take to tell the last of a task, in a lull.
  constexpr int64_t kSweepPeriod = 40 * kNanosPerSecond;
  next_sweep_ts_ = now_ + kSweepPeriod;
  for (const Owner task : std::exchange(long_gone_, std::exchange(just_gone_, {}))) Forget(task);
  std::erase_if(foreseen_, [this](const auto& entry) { return entry.first.second < now_; });
}

void TaskTracker::Forget(Owner task) {
  for (const auto& forget : forgetters_) forget(task);
  if (task.kind == Owner::Kind::kProcess) {
    const int64_t pid = trace_->processes[task.id].pid;
    if (FindLatestProcess(pid) == task.id) latest_processes_.erase(pid);
    other_threads_.erase(task.id);
    return;
  }
  const ThreadRow& thread = trace_->threads[task.id];
  guessed_.erase(task.id);
  if (const auto known = threads_.find(thread.tid);
      known != threads_.end() && known->second == task.id)
    Release(thread.tid);
  if (thread.upid == kNone) return;
  const ProcessRow& process = trace_->processes[thread.upid];
  if (process.pid == thread.tid && process.end_ts) return Forget(Owner::Process(thread.upid));
  if (const auto others = other_threads_.find(thread.upid); others != other_threads_.end())
    std::erase_if(others->second, [this](uint32_t utid) { return trace_->threads[utid].end_ts; });
}

void TaskTracker::SetName(uint32_t utid, std::string_view name) {
  StringId& current = trace_->threads[utid].name;
  if (name.empty() || (utid == kIdle && current != StringId::kNull) ||
      trace_->strings[current] == name)
    return;
  current = trace_->strings.Intern(name);
}

void TaskTracker::Finish() {
  for (ThreadRow& thread : trace_->threads) {
    // Reports show it, and it may be the start of a title.
    if (thread.name != StringId::kNull)
      thread.name = trace_->strings.Intern(MaskThreadName(trace_->strings[thread.name]));
    if (thread.upid == kNone || thread.tid == 0) continue;
    ProcessRow& process = trace_->processes[thread.upid];
    if (process.pid != thread.tid) continue;
    if (process.name == StringId::kNull) process.name = thread.name;
    if (thread.name == StringId::kNull && process.name != StringId::kNull) {
      // As the kernel names a thread after its program.
      const std::string path = WithoutTitle(trace_->strings[process.name]);
      thread.name =
          trace_->strings.Intern(path.substr(path.starts_with('/') ? path.rfind('/') + 1 : 0, 15));
    }
  }
}

}  // namespace tracerd
