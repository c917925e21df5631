// The lives and names of threads and processes.

#include <sched.h>

#include "analysis/importers/importers.h"
#include "analysis/names/process_namer.h"
#include "base/credentials/credentials.h"
#include "base/strings.h"
#include "protos/field_numbers.h"
#include "protos/message_view.h"

namespace tracerd {
namespace {

namespace tree = fields::ProcessTree;
constexpr int64_t kKthreaddPid = 2;

// /proc adds what a worker happened to be doing, as in "kworker/0:1-events" or
// "kworker/u8:2+flush".
std::string_view WithoutWorkItem(std::string_view name) {
  return name.starts_with("kworker/") ? name.substr(0, name.find_first_of("+-", 10)) : name;
}

class TaskImporter : public Importer {
 public:
  explicit TaskImporter(ImportContext* context)
      : trace_(context->trace), tasks_(context->tasks), namer_(&context->trace) {
    context->Preview(fields::TracePacket::kProcessTree,
                     [this](int64_t ts, std::string_view message) {
                       MessageView(message).ForEachMessage(tree::kThreads, [&](MessageView thread) {
                         if (thread.Has(tree::Thread::kTgid))
                           tasks_.Foresee(thread.Integer(tree::Thread::kTid), ts,
                                          thread.Integer(tree::Thread::kTgid));
                       });
                     });
    context->OnPacket(
        fields::TracePacket::kProcessTree,
        [this](int64_t ts, std::string_view message) { ImportTree(ts, MessageView(message)); });
    context->On("task_newtask", {"pid", "comm", "clone_flags"},
                [this](const Event& event, Field tid, Field name, Field flags) {
                  if (tid.number() != 0)
                    Start(event, tid.number(), name.text(), (flags.number() & CLONE_THREAD) != 0);
                });
    context->On("task_rename", {"pid", "newcomm"},
                [this](const Event& event, Field tid, Field name) {
                  // Some kernels from 6.14 leave the ID out.
                  Rename(tid.exists() ? tasks_.Thread(tid.number()) : event.utid, name.text());
                });
    context->On("sched_process_exec", {"pid", "old_pid", "filename"},
                [this](const Event& event, Field tid, Field old_tid, Field path) {
                  if (old_tid.number() != 0 && old_tid.number() != tid.number())
                    tasks_.Retire(old_tid.number());
                  namer_.Execute(tasks_.ProcessOf(event.utid), path.text());
                });
    context->On("sched_process_exit", {"pid", "comm"},
                [this](const Event& event, Field tid, Field name) {
                  const uint32_t utid = tasks_.Thread(tid.number());
                  SetName(utid, name.text());
                  tasks_.Exit(tid.number());
                  if (const uint32_t upid = trace_.threads[utid].upid; upid != kNone)
                    namer_.NoteEnd(event.ts, trace_.processes[upid].pid);
                });
    context->OnOwnMessage(fields::TracerdPacket::kEndedProcess,
                          [this](int64_t ts, MessageView ended) {
                            tasks_.NoteAbsence(ended.Integer(fields::EndedProcess::kPid));
                            namer_.NoteEnd(ts, ended.Integer(fields::EndedProcess::kPid));
                          });
    context->On("sched_process_free", {"pid"}, [this](const Event& event, Field tid) {
      tasks_.Free(tid.number());
      namer_.NoteEnd(event.ts, tid.number());
    });
    // The scheduler's importer names threads, but it does not get these early switches.
    context->SetCoverage(ImportContext::Coverage::kUntilCovered);
    context->On("sched_switch", {"next_pid", "next_comm"},
                [this](const Event&, Field tid, Field name) {
                  tasks_.SetName(tasks_.Thread(tid.number()), name.text());
                });
    context->SetCoverage(ImportContext::Coverage::kAlways);
  }

  void Finish() override {
    tasks_.Finish();
    namer_.Finish();
    if (const std::string_view command = trace_.FindMetadata("command"); !command.empty())
      trace_.SetMetadata({"command_name", NameCommand(command)});
  }

 private:
  void ImportTree(int64_t ts, MessageView message) {
    namer_.SetTime(ts);
    message.ForEachMessage(tree::kProcesses, [&](MessageView process) { Describe(process); });
    message.ForEachMessage(tree::kThreads, [&](MessageView thread) {
      const int64_t tid = thread.Integer(tree::Thread::kTid);
      const int64_t pid = thread.Integer(tree::Thread::kTgid);
      tasks_.NotePresence(tid);
      SetName(pid == 0 ? tasks_.Thread(tid) : tasks_.ThreadIn(tid, pid),
              WithoutWorkItem(thread.Text(tree::Thread::kName)));
    });
    // Last, since a command line is read beside its main thread's name.
    message.ForEachMessage(tree::kProcesses,
                           [&](MessageView process) { TakeCommandLine(process); });
  }

  void TakeCommandLine(MessageView message) {
    const int64_t pid = message.Integer(tree::Process::kPid);
    std::vector<std::string> arguments;
    message.ForEachMessage(tree::Process::kCmdline, [&](MessageView argument) {
      if (!arguments.empty()) {
        arguments.emplace_back(argument.bytes());
      } else if (!argument.bytes().empty()) {
        arguments.emplace_back(WithoutWorkItem(argument.bytes()));
      }
    });
    if (pid == 0 || arguments.empty()) return;
    const uint32_t upid = tasks_.Process(pid);
    const StringId thread_name = trace_.threads[tasks_.Thread(pid)].name;
    ProcessRow& process = trace_.processes[upid];
    process.name = trace_.strings.Intern(arguments.front());
    process.cmdline = trace_.strings.Intern(Join(arguments, " "));
    // Traces from before is_kthread.
    if (!message.Has(tree::Process::kIsKthread) &&
        message.Integer(tree::Process::kPpid) == kKthreaddPid && process.parent_upid != kNone &&
        trace_.strings[trace_.processes[process.parent_upid].name] == "kthreadd")
      process.is_kernel_thread = true;
    // The command line of a process that has ended cannot be read. The trace then has the kernel's
    // name in its place, which must not replace what is known.
    if (message.Integer(tree::Process::kCmdlineIsComm) != 0 ||
        (process.is_kernel_thread && !arguments.front().starts_with('/')))
      return namer_.NoteNameWithoutCommand(upid, arguments.front());
    std::erase(arguments, "");
    namer_.NoteCommand(upid,
                       {.arguments = std::move(arguments),
                        .executable = std::string(message.Text(tree::Process::kExecutable)),
                        .thread_name = std::string(trace_.strings[thread_name])},
                       message.Integer(tree::Process::kIsFork) != 0);
  }

  void Describe(MessageView message) {
    const int64_t pid = message.Integer(tree::Process::kPid);
    const int64_t parent = message.Integer(tree::Process::kPpid);
    if (pid == 0) return;
    tasks_.NotePresence(pid);
    const uint32_t upid = tasks_.Process(pid);
    const uint32_t parent_upid = message.Has(tree::Process::kPpid) ? tasks_.Process(parent) : kNone;
    ProcessRow& process = trace_.processes[upid];
    if (process.parent_upid == kNone) process.parent_upid = parent_upid;
    if (message.Has(tree::Process::kUid)) process.uid = message.Integer(tree::Process::kUid);
    if (!process.start_ts && message.Has(tree::Process::kProcessStartFromBoot))
      process.start_ts = message.Integer(tree::Process::kProcessStartFromBoot);
    if (message.Has(tree::Process::kIsKthread))
      process.is_kernel_thread = message.Integer(tree::Process::kIsKthread) != 0;
  }

  void Start(const Event& event, int64_t tid, std::string_view name, bool is_thread) {
    const uint32_t creator = tasks_.ProcessOf(event.utid);
    const uint32_t utid =
        is_thread ? tasks_.StartThread(tid, creator) : tasks_.StartProcess(tid, creator);
    tasks_.SetName(utid, name);
    // The child starts with its creator's name.
    SetName(event.utid, name);
    if (!is_thread) namer_.Fork(creator, tasks_.ProcessOf(utid), name);
  }

  // The process of which it is the main thread, or kNone.
  uint32_t ProcessLedBy(uint32_t utid) const {
    const ThreadRow& thread = trace_.threads[utid];
    const bool is_main = thread.upid != kNone && trace_.processes[thread.upid].pid == thread.tid;
    return is_main && utid != kIdle ? thread.upid : kNone;
  }

  void SetName(uint32_t utid, std::string_view name) {
    tasks_.SetName(utid, name);
    if (const uint32_t upid = ProcessLedBy(utid); upid != kNone) namer_.NoteThreadName(upid, name);
  }

  void Rename(uint32_t utid, std::string_view name) {
    tasks_.SetName(utid, name);
    const uint32_t upid = ProcessLedBy(utid);
    if (upid == kNone || name.empty()) return;
    trace_.processes[upid].name = trace_.strings.Intern(MaskThreadName(name));
    namer_.Rename(upid, name);
  }

  TraceModel& trace_;
  TaskTracker& tasks_;
  ProcessNamer namer_;
};

}  // namespace

std::unique_ptr<Importer> MakeTaskImporter(ImportContext* context) {
  return std::make_unique<TaskImporter>(context);
}

}  // namespace tracerd
