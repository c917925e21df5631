#include "probes/procfs/task_names.h"

#include <span>

#include "base/clock.h"
#include "probes/procfs/poll_pace.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

namespace process = fields::ProcessTree::Process;
namespace thread = fields::ProcessTree::Thread;

constexpr uint64_t kSweepPeriodMs = 4000;
constexpr uint64_t kSweepPeriodInLullMs = 120'000;
// Frugal sweeps take a twentieth of a percent of a core.
constexpr uint64_t kPartsForFrugalSweeps = 2000;
constexpr uint64_t kPartsForSweepsLeftOn = 10'000;
// Reused IDs can make a circle of creators.
constexpr int kMaxAncestors = 64;
// A sweep that is younger still describes the present.
constexpr uint64_t kFreshSweepNanos = 100 * kNanosPerMilli;
constexpr uint64_t kLongestExecNanos = kNanosPerSecond;
// A zombie that stays for longer is left to the sweeps.
constexpr uint64_t kLongestExitNanos = 2 * kNanosPerSecond;
constexpr uint64_t kLongestPollNanos = 5 * kNanosPerSecond;
constexpr size_t kMostEndsInPacket = 1000;
// Where /proc cannot tell who is dead, names last this long.
constexpr uint64_t kUncheckedLifeNanos = 5 * kNanosPerSecond;

void WriteCommandLine(const std::string& command_line, const std::string& name, WireWriter* out) {
  const std::vector<std::string_view> arguments = Split(command_line, {"\0", 1});
  for (const std::string_view argument : arguments) out->Bytes(process::kCmdline, argument);
  if (!arguments.empty()) return;
  out->Bytes(process::kCmdline, name);
  out->Integer(process::kCmdlineIsComm, true);
}

uint64_t ChoosePartsForSweeps(const RecordingSettings& settings) {
  if (IsLeftOn(settings)) return kPartsForSweepsLeftOn;
  return settings.processes->is_frugal ? kPartsForFrugalSweeps : 0;
}

}  // namespace

TaskNames::TaskNames(const SourceContext& context, const Procfs& proc)
    : proc_(proc),
      sink_(context.sink),
      settings_(*context.settings.processes),
      has_kernel_events_(context.settings.ftrace.has_value()),
      is_persistent_(context.settings.is_persistent()),
      drained_until_(has_kernel_events_ ? 0 : UINT64_MAX),
      sweeps_(ChoosePartsForSweeps(context.settings)),
      sweep_chore_(context.lull, Lull::Chore::kWhileBusy, kSweepPeriodInLullMs),
      worker_(context.loop),
      sweep_timer_(Watch::Timer(context.loop, [this] {
        // The task events can be missing, denied, filtered or lost.
        if (!worker_.is_busy() && sweeps_.allows_work() && sweep_chore_.IsDue())
          StartSweep(settings_.follow_new_tasks);
      })) {}

void TaskNames::Start(const Done& done) {
  sweep_timer_.StartInStep(kSweepPeriodMs);
  // Before the start is announced: a command that is let go then may be gone in a moment.
  if (settings_.scan_at_start) StartSweep(true);
  Flush([done] { done({}); });
}

void TaskNames::DescribePresent(const Callback& done) {
  if (BootNanos() - swept_at_ > kFreshSweepNanos) StartSweep(settings_.follow_new_tasks);
  worker_.WhenDone(done);
}

void TaskNames::Flush(const Callback& done) {
  // What is under way may note more.
  worker_.WhenDone([this, done] {
    LookUpNoted();
    worker_.WhenDone(done);
  });
}

void TaskNames::OnNewTask(uint64_t timestamp, int32_t creator, int32_t tid, bool is_thread,
                          std::string_view name) {
  Task& task = tasks_[tid];
  task.creator = creator;
  task.is_thread = is_thread;
  task.pid = 0;
  task.was_visible = false;
  task.born_at = timestamp;
  if (task.moved_at < timestamp) task.cgroup.clear();
  OnRename(timestamp, tid, name);
}

void TaskNames::OnMove(uint64_t timestamp, int32_t tid, std::string_view cgroup) {
  Task& task = tasks_[tid];
  if (timestamp < std::max(task.moved_at, task.born_at)) return;
  if (!cgroup.empty()) task.cgroup = cgroup;
  task.moved_at = timestamp;
  noted_[tid] = std::max(timestamp, task.named_at) + 1;
}

void TaskNames::OnStranger(uint64_t timestamp, int32_t tid) {
  if (tasks_.try_emplace(tid).second) noted_[tid] = timestamp - 1;
}

std::optional<TaskIdentity> TaskNames::Identify(int32_t tid) const {
  const auto thread = tasks_.find(tid);
  const auto process = tasks_.find(ProcessOf(tid));
  if (thread == tasks_.end() || process == tasks_.end()) return std::nullopt;
  return TaskIdentity{process->first,           process->second.name,
                      CgroupOf(process->first), thread->second.born_at,
                      process->second.moved_at, dead_.contains(process->first)};
}

void TaskNames::OnRename(uint64_t timestamp, int32_t tid, std::string_view name) {
  Task& task = tasks_[tid];
  // CPUs are read one after the other, so a later name can come first.
  if (timestamp >= task.named_at) {
    task.name = name;
    task.named_at = timestamp;
  }
  dead_.erase(tid);
  // Just after the event, a reader gives the name to the right one of two tasks with this ID.
  noted_[tid] = task.named_at + 1;
}

void TaskNames::OnExit(uint64_t timestamp, int32_t tid) {
  exited_[tid] = timestamp;
  if (is_persistent_ && tasks_.contains(tid)) new_exits_[tid] = timestamp;
}

void TaskNames::OnDrained(uint64_t time) {
  // The ring may overwrite an exit, and the crash may come before /proc has confirmed it.
  for (const auto& [tid, exited_at] : std::exchange(new_exits_, {}))
    sink_->WriteState({StateTopic::kTaskEnd, tid}, exited_at, {});
  drained_until_ = time;
  LookUp();
}

void TaskNames::OnPolled(uint64_t time, int32_t pid, std::string_view name) {
  const auto [entry, is_new] = tasks_.try_emplace(pid);
  Task& task = entry->second;
  const bool is_first_poll = !task.polled_name;
  // The poll's name is neither masked nor has spaces at its ends, so it may never equal the task's.
  const bool has_other_name = name != task.name && name != task.polled_name;
  const bool has_reused_id = !has_kernel_events_ && exited_.contains(pid);
  task.polled_name = name;
  if ((is_new || has_other_name || has_reused_id) && time > task.named_at) {
    exited_.erase(pid);
    task.pid = pid;
    task.was_visible = true;
    // Just before the sizes, so that a reader knows whose they are.
    OnRename(time - 2, pid, name);
  } else if (is_first_poll && HasCopyOfName(task)) {
    noted_.try_emplace(pid, time - 1);
  }
}

void TaskNames::OnPollEnd() {
  poll_started_at_.reset();
  LookUp();
}

void TaskNames::LookUp() {
  if (worker_.is_busy()) return;
  CheckExited();
  LookUpNoted();
  ForgetDead();
}

void TaskNames::CheckExited() {
  if (exited_.empty()) return;
  const auto check = [proc = proc_, exited = exited_] {
    Sweep found{.started_at = BootNanos()};
    for (const auto& [tid, time] : exited) {
      if (!proc.HasTask(tid)) found.missing.push_back(tid);
    }
    found.ended_at = BootNanos();
    return found;
  };
  worker_.Run(check, [this](const Sweep& found) {
    NoteMissing(found);
    std::erase_if(exited_, [&](const auto& exit) {
      const bool stays = exit.second + kLongestExitNanos < found.started_at;
      if (stays && is_persistent_) sink_->ForgetState({StateTopic::kTaskEnd, exit.first});
      return stays;
    });
    ForgetDead();
  });
}

void TaskNames::NoteMissing(const Sweep& sweep) {
  const bool sees_all = proc_.sees_all_tasks();
  for (const int32_t tid : sweep.missing) {
    const auto exit = exited_.extract(tid);
    const auto task = tasks_.find(tid);
    // An event since then means that the ID has been given to a new task.
    if (task == tasks_.end() || task->second.named_at >= sweep.started_at) continue;
    // A later name is that of a new task, or of a thread that has taken the ID over with `exec`.
    const bool has_exited = exit && exit.mapped() >= task->second.named_at;
    dead_.try_emplace(tid,
                      Death{.time = sweep.ended_at,
                            .last_needed = sweep.ended_at + (sees_all ? 0 : kUncheckedLifeNanos),
                            .is_certain = has_exited || (sees_all && task->second.was_visible)});
  }
}

void TaskNames::StartSweep(bool finds_new_tasks) {
  std::vector<int32_t> known;
  known.reserve(tasks_.size());
  for (const auto& [tid, task] : tasks_) known.push_back(tid);
  const auto sweep = [proc = proc_, known, finds_new_tasks,
                      lists_threads = settings_.lists_threads] {
    const CpuStopwatch stopwatch;
    Sweep found{.started_at = BootNanos()};
    for (const int32_t tid : known) {
      if (!proc.HasTask(tid)) found.missing.push_back(tid);
    }
    if (finds_new_tasks) {
      for (const int32_t pid : proc.ListTracedProcesses()) {
        for (const int32_t tid : lists_threads ? proc.ListThreads(pid) : std::vector{pid})
          found.living.push_back(tid);
      }
    }
    found.ended_at = BootNanos();
    found.cost = stopwatch.Elapsed();
    return found;
  };
  worker_.Run(sweep, [this](const Sweep& found) { OnSwept(found); });
}

void TaskNames::OnSwept(const Sweep& sweep) {
  swept_at_ = sweep.ended_at;
  if (sweeps_.allows_work()) sweeps_.Spend(sweep.cost);
  NoteMissing(sweep);
  for (const int32_t tid : sweep.living) {
    if (tasks_.try_emplace(tid).second) noted_.emplace(tid, sweep.started_at);
  }
  LookUpNoted();
  ForgetDead();
}

void TaskNames::LookUpNoted() {
  if (noted_.empty()) return;
  const auto look_up = [proc = proc_, settings = settings_, noted = std::exchange(noted_, {})] {
    proc.LearnNewTasks();
    const WantedFacts wanted{MayHoldAddressSpaces(proc), settings.age, settings.cgroups,
                             settings.keeps_command_lines};
    std::vector<Lookup> lookups;
    lookups.reserve(noted.size());
    for (const auto& [tid, holds_from] : noted)
      lookups.push_back({ReadTaskFacts(proc, tid, wanted), tid, holds_from});
    return lookups;
  };
  ++lookups_under_way_;
  worker_.Run(look_up, [this](const std::vector<Lookup>& lookups) { OnLookedUp(lookups); });
}

void TaskNames::OnLookedUp(const std::vector<Lookup>& lookups) {
  --lookups_under_way_;
  for (const Lookup& lookup : lookups) {
    const auto task = tasks_.find(lookup.tid);
    if (task == tasks_.end()) continue;
    // `exec` renames a process some time before it gives it a command line.
    const bool may_be_in_exec = lookup.pid == lookup.tid && lookup.command_line.empty() &&
                                BootNanos() < task->second.named_at + kLongestExecNanos;
    // That, and a name that the sink has no room for, are tried again after the next drain.
    if (!Write(lookup, &task->second) || may_be_in_exec)
      noted_.emplace(lookup.tid, lookup.holds_from);
  }
  ForgetDead();
  sink_->Publish();
}

bool TaskNames::Write(const Lookup& lookup, Task* task) {
  const int32_t tid = lookup.tid;
  task->pid = lookup.pid != 0 ? lookup.pid : ProcessOf(tid);
  if (task->pid == 0) return true;
  task->was_visible |= lookup.pid != 0;
  const std::string& name = lookup.name.empty() ? task->name : lookup.name;
  // An event may have brought a later name while this one was on its way.
  if (!noted_.contains(tid)) task->name = name;

  WireWriter out;
  out.Integer(fields::TracePacket::kTimestamp, lookup.holds_from);
  out.Message(fields::TracePacket::kProcessTree, [&] {
    if (tid == task->pid)
      out.Message(fields::ProcessTree::kProcesses,
                  [&] { EncodeProcess(lookup, task->creator, name, &out); });
    out.Message(fields::ProcessTree::kThreads, [&] {
      out.Integer(thread::kTid, tid);
      if (settings_.thread_names || tid == task->pid) out.Bytes(thread::kName, name);
      out.Integer(thread::kTgid, task->pid);
    });
  });
  if (settings_.cgroups && tid == task->pid) WriteCgroup(lookup, task, &out);
  const uint64_t needed_from = lookup.holds_from - 1;
  if (!sink_->WriteState({StateTopic::kTaskName, tid}, needed_from, out)) return false;
  return !HasCopyOfName(*task) ||
         sink_->WriteState({StateTopic::kPolledName, tid}, needed_from, out, settings_.buffer);
}

// A name lasts for as long as the data of one buffer, and sizes in another may be far older.
bool TaskNames::HasCopyOfName(const Task& task) const {
  return task.polled_name && settings_.buffer != sink_->state_buffer();
}

void TaskNames::WriteCgroup(const Lookup& lookup, Task* task, WireWriter* out) const {
  // Version 1 shows a process that is exiting, and so has no command line, in the root.
  const bool is_current = !lookup.command_line.empty() && !noted_.contains(lookup.tid);
  const std::string known(CgroupOf(lookup.tid));
  task->cgroup = known.empty() || (is_current && !lookup.cgroup.empty()) ? lookup.cgroup : known;
  if (task->cgroup.empty()) return;
  out->Message(fields::TracePacket::kTracerd, [&] {
    out->Message(fields::TracerdPacket::kProcessCgroup, [&] {
      out->Integer(fields::ProcessCgroup::kPid, lookup.tid);
      out->Bytes(fields::ProcessCgroup::kPath, task->cgroup);
    });
  });
}

std::string_view TaskNames::CgroupOf(int32_t pid) const {
  for (int depth = 0; depth < kMaxAncestors; ++depth) {
    const auto found = tasks_.find(pid);
    if (found == tasks_.end()) break;
    if (!found->second.cgroup.empty()) return found->second.cgroup;
    pid = ProcessOf(found->second.creator);
  }
  return {};
}

void TaskNames::EncodeProcess(const Lookup& lookup, int32_t creator, const std::string& name,
                              WireWriter* out) const {
  const bool is_alive = lookup.pid != 0;
  const int64_t parent = is_alive ? lookup.parent : ProcessOf(creator);
  out->Integer(process::kPid, lookup.tid);
  if (is_alive || parent != 0) out->Integer(process::kPpid, parent);
  WriteCommandLine(lookup.command_line, name, out);
  if (!is_alive) return;
  out->Integer(process::kUid, lookup.uid);
  if (!lookup.executable.empty()) out->Bytes(process::kExecutable, lookup.executable);
  if (lookup.is_fork) out->Integer(process::kIsFork, true);
  if (settings_.age) out->Integer(process::kProcessStartFromBoot, lookup.start_time);
}

int32_t TaskNames::ProcessOf(int32_t tid) const {
  for (int depth = 0; depth < kMaxAncestors; ++depth) {
    const auto found = tasks_.find(tid);
    if (found == tasks_.end()) break;
    const Task& task = found->second;
    if (task.pid != 0) return task.pid;
    if (!task.is_thread) return task.creator == 0 ? 0 : tid;
    tid = task.creator;
  }
  return 0;
}

void TaskNames::ForgetDead() {
  // A task that is being looked up may be dead itself, or need its dead creator.
  if (lookups_under_way_ != 0) return;
  // A poll can hang on one process, and must not keep all the dead meanwhile.
  const bool awaits_poll = poll_started_at_ && BootNanos() - *poll_started_at_ < kLongestPollNanos;
  const uint64_t needed_since =
      std::min({drained_until_, keep_dead_since_, awaits_poll ? *poll_started_at_ : UINT64_MAX});
  std::map<uint64_t, std::vector<int32_t>> due_by_time;
  for (const auto& [tid, death] : dead_) {
    if (death.last_needed < needed_since && !noted_.contains(tid))
      due_by_time[death.time].push_back(tid);
  }
  for (const auto& [time, tids] : due_by_time) {
    std::vector<int32_t> ended;
    std::vector<int32_t> ended_with_copy;
    for (const int32_t tid : tids) {
      if (!dead_.at(tid).is_certain) continue;
      ended.push_back(tid);
      if (HasCopyOfName(tasks_.at(tid))) ended_with_copy.push_back(tid);
    }
    if (!WriteEnds(sink_->state_buffer(), time, ended) ||
        !WriteEnds(settings_.buffer, time, ended_with_copy))
      return;
    for (const int32_t tid : tids) {
      sink_->ForgetState({StateTopic::kTaskName, tid});
      if (is_persistent_) sink_->ForgetState({StateTopic::kTaskEnd, tid});
      if (HasCopyOfName(tasks_.at(tid))) sink_->ForgetState({StateTopic::kPolledName, tid});
      tasks_.erase(tid);
      dead_.erase(tid);
    }
  }
}

bool TaskNames::WriteEnds(uint8_t buffer, uint64_t time, const std::vector<int32_t>& tids) {
  for (size_t first = 0; first < tids.size(); first += kMostEndsInPacket) {
    const size_t count = std::min(kMostEndsInPacket, tids.size() - first);
    WireWriter out;
    out.Integer(fields::TracePacket::kTimestamp, time);
    out.Message(fields::TracePacket::kTracerd, [&] {
      for (const int32_t tid : std::span(tids).subspan(first, count)) {
        out.Message(fields::TracerdPacket::kEndedProcess,
                    [&] { out.Integer(fields::EndedProcess::kPid, tid); });
      }
    });
    if (!sink_->WriteData(buffer, time, out)) return false;
  }
  return true;
}

}  // namespace tracerd
