#include "probes/procfs/task_names.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/status.h"
#include "probes/procfs/proc_files.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

namespace process = fields::ProcessTree::Process;
namespace thread = fields::ProcessTree::Thread;

constexpr uint64_t kSweepPeriodMs = 5000;
constexpr size_t kMaxCommandLineSize = 4096;
constexpr size_t kStartTimeColumn = 22;

void WriteCommandLine(const std::string& command_line, const std::string& name, WireWriter* out) {
  const std::vector<std::string_view> arguments =
      Split(std::string_view(command_line).substr(0, kMaxCommandLineSize), {"\0", 1});
  for (const std::string_view argument : arguments) out->Bytes(process::kCmdline, argument);
  if (!arguments.empty()) return;
  out->Bytes(process::kCmdline, name);
  out->Integer(process::kCmdlineIsComm, true);
}

}  // namespace

TaskNames::TaskNames(EventLoop* loop, PacketSink* sink, const ProcessSettings& settings,
                     bool reads_proc)
    : sink_(sink),
      settings_(settings),
      reads_proc_(reads_proc),
      sweep_timer_(Watch::Timer(loop, [this] { Sweep(); })) {
  sweep_timer_.StartEvery(kSweepPeriodMs);
}

void TaskNames::Scan() {
  if (!reads_proc_) return;
  const uint64_t now = BootNanos();
  for (const int32_t pid : ListProcesses()) {
    for (const int32_t tid : ListThreads(pid)) {
      if (tasks_.try_emplace(tid).second) noted_.emplace(tid, now);
    }
  }
  WriteNoted();
}

void TaskNames::OnNewTask(uint64_t timestamp, int32_t creator, int32_t tid, bool is_thread,
                          std::string_view name) {
  Task& task = tasks_[tid];
  task.creator = creator;
  task.is_thread = is_thread;
  task.pid = 0;
  OnRename(timestamp, tid, name);
}

void TaskNames::OnRename(uint64_t timestamp, int32_t tid, std::string_view name) {
  Task& task = tasks_[tid];
  // CPUs are read one after the other, so a later name can come first.
  if (timestamp >= task.named_at) {
    task.name = name;
    task.named_at = timestamp;
  }
  task.was_missing = false;
  // Just after the event, a reader gives the name to the right one of two tasks with this ID.
  noted_[tid] = task.named_at + 1;
}

int32_t TaskNames::ProcessOf(int32_t tid) const {
  // Reused IDs can make a circle of creators.
  for (int depth = 0; depth < 64; ++depth) {
    const auto found = tasks_.find(tid);
    if (found == tasks_.end()) break;
    const Task& task = found->second;
    if (task.pid != 0) return task.pid;
    if (!task.is_thread) return task.creator == 0 ? 0 : tid;
    tid = task.creator;
  }
  return 0;
}

void TaskNames::WriteNoted() {
  while (!noted_.empty()) {
    const int32_t tid = noted_.begin()->first;
    if (const auto task = tasks_.find(tid); task != tasks_.end() && !Write(tid, &task->second))
      return;
    noted_.erase(tid);
  }
}

bool TaskNames::Write(int32_t tid, Task* task) {
  const std::string status = reads_proc_ ? ReadTaskFile(tid, "status") : "";
  const bool is_alive = !status.empty();
  task->pid =
      is_alive ? static_cast<int32_t>(LeadingNumber(ValueOf(status, "Tgid"))) : ProcessOf(tid);
  if (task->pid == 0) return true;
  // The status file escapes names, and this one does not.
  if (const std::string comm = is_alive ? ReadTaskFile(tid, "comm") : ""; !comm.empty())
    task->name = comm.substr(0, comm.size() - 1);

  WireWriter out;
  const auto write_process = [&] {
    const int64_t parent =
        is_alive ? LeadingNumber(ValueOf(status, "PPid")) : ProcessOf(task->creator);
    out.Integer(process::kPid, tid);
    if (is_alive || parent != 0) out.Integer(process::kPpid, parent);
    WriteCommandLine(is_alive ? ReadTaskFile(tid, "cmdline") : "", task->name, &out);
    if (!is_alive) return;
    out.Integer(process::kUid, LeadingNumber(ValueOf(status, "Uid")));
    if (settings_.age)
      out.Integer(process::kProcessStartFromBoot,
                  StatTime(ReadTaskFile(tid, "stat"), kStartTimeColumn));
  };
  out.Integer(fields::TracePacket::kTimestamp, noted_[tid]);
  out.Message(fields::TracePacket::kProcessTree, [&] {
    if (tid == task->pid) out.Message(fields::ProcessTree::kProcesses, write_process);
    out.Message(fields::ProcessTree::kThreads, [&] {
      out.Integer(thread::kTid, tid);
      if (settings_.thread_names || tid == task->pid) out.Bytes(thread::kName, task->name);
      out.Integer(thread::kTgid, task->pid);
    });
  });
  return sink_->WriteName(tid, out);
}

void TaskNames::Sweep() {
  // A task goes at its second absence, when its last events have long been read.
  for (auto entry = tasks_.begin(); entry != tasks_.end();) {
    const bool is_missing =
        !reads_proc_ || access(fmt::format("/proc/{}", entry->first).c_str(), F_OK) != 0;
    if (std::exchange(entry->second.was_missing, is_missing) && is_missing) {
      sink_->ForgetName(entry->first);
      entry = tasks_.erase(entry);
    } else {
      ++entry;
    }
  }
  // The task events can be missing, denied, filtered or lost.
  if (settings_.follow_new_tasks) Scan();
  sink_->Publish();
}

}  // namespace tracerd
