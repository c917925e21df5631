// The lives and names of threads and processes.

#include <sched.h>

#include "analysis/importers/importers.h"
#include "analysis/names/process_names.h"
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
  explicit TaskImporter(ImportContext* context) : trace_(context->trace), tasks_(context->tasks) {
    context->Preview(fields::TracePacket::kProcessTree,
                     [this](int64_t ts, std::string_view message) {
                       MessageView(message).ForEachMessage(tree::kThreads, [&](MessageView thread) {
                         if (thread.Has(tree::Thread::kTgid))
                           tasks_.Foresee(thread.Integer(tree::Thread::kTid), ts,
                                          thread.Integer(tree::Thread::kTgid));
                       });
                     });
    context->OnPacket(fields::TracePacket::kProcessTree, [this](int64_t, std::string_view message) {
      MessageView(message).ForEachMessage(tree::kProcesses,
                                          [&](MessageView process) { Describe(process); });
      MessageView(message).ForEachMessage(tree::kThreads, [&](MessageView thread) {
        const int64_t tid = thread.Integer(tree::Thread::kTid);
        const int64_t pid = thread.Integer(tree::Thread::kTgid);
        tasks_.NotePresence(tid);
        tasks_.SetName(pid == 0 ? tasks_.Thread(tid) : tasks_.ThreadIn(tid, pid),
                       WithoutWorkItem(thread.Text(tree::Thread::kName)));
      });
    });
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
                  Execute(tasks_.ProcessOf(event.utid), path.text());
                });
    context->On("sched_process_exit", {"pid", "comm"}, [this](const Event&, Field tid, Field name) {
      tasks_.SetName(tasks_.Thread(tid.number()), name.text());
      tasks_.Exit(tid.number());
    });
    context->OnOwnMessage(fields::TracerdPacket::kEndedProcess, [this](int64_t, MessageView ended) {
      tasks_.NoteAbsence(ended.Integer(fields::EndedProcess::kPid));
    });
    context->On("sched_process_free", {"pid"},
                [this](const Event&, Field tid) { tasks_.Free(tid.number()); });
    // The scheduler's importer names threads, but it does not get these early switches.
    context->SetWindow(ImportContext::Window::kUntilCovered);
    context->On("sched_switch", {"next_pid", "next_comm"},
                [this](const Event&, Field tid, Field name) {
                  tasks_.SetName(tasks_.Thread(tid.number()), name.text());
                });
    context->SetWindow(ImportContext::Window::kAlways);
  }

  void Finish() override {
    commands_.resize(trace_.processes.size());
    // Before the tracker makes up the names that the trace lacks.
    for (const ThreadRow& thread : trace_.threads) {
      if (thread.upid != kNone && trace_.processes[thread.upid].pid == thread.tid)
        commands_[thread.upid].thread_name = trace_.strings[thread.name];
    }
    tasks_.Finish();
    if (const std::string_view command = trace_.FindMetadata("command"); !command.empty())
      trace_.SetMetadata({"command_name", NameCommand(command)});
    for (size_t upid = 0; upid < commands_.size(); ++upid)
      commands_[upid].kernel_name = trace_.strings[trace_.processes[upid].name];
    const std::vector<ProcessNames> names = NameProcesses(commands_);
    for (size_t upid = 0; upid < names.size(); ++upid) {
      if (names[upid].program.empty()) continue;
      trace_.processes[upid].program = trace_.strings.Intern(names[upid].program);
      trace_.processes[upid].display_name = trace_.strings.Intern(names[upid].display_name);
    }
  }

 private:
  Command& CommandOf(uint32_t upid) {
    if (upid >= commands_.size()) commands_.resize(trace_.processes.size());
    return commands_[upid];
  }

  void TakeCommandLine(uint32_t upid, MessageView message) {
    std::vector<std::string> arguments;
    message.ForEachMessage(tree::Process::kCmdline, [&](MessageView argument) {
      if (!arguments.empty()) {
        arguments.emplace_back(argument.bytes());
      } else if (!argument.bytes().empty()) {
        arguments.emplace_back(WithoutWorkItem(argument.bytes()));
      }
    });
    if (arguments.empty()) return;
    trace_.processes[upid].name = trace_.strings.Intern(arguments.front());
    trace_.processes[upid].cmdline = trace_.strings.Intern(Join(arguments, " "));
    // The command line of a process that has ended cannot be read. The trace then has the kernel's
    // name in its place, which must not replace what is known.
    if (message.Integer(tree::Process::kCmdlineIsComm) != 0) return;
    std::erase(arguments, "");
    CommandOf(upid).arguments = std::move(arguments);
  }

  // The new command line can come before the event, since it is stamped with the time of the
  // renaming. Rename has dropped the old one.
  void Execute(uint32_t upid, std::string_view path) { CommandOf(upid).executed_path = path; }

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
    TakeCommandLine(upid, message);
    // Traces from before is_kthread.
    if (!message.Has(tree::Process::kIsKthread) && parent == kKthreaddPid &&
        trace_.strings[trace_.processes[parent_upid].name] == "kthreadd")
      process.is_kernel_thread = true;
  }

  void Start(const Event& event, int64_t tid, std::string_view name, bool is_thread) {
    const uint32_t creator = tasks_.ProcessOf(event.utid);
    const uint32_t utid =
        is_thread ? tasks_.StartThread(tid, creator) : tasks_.StartProcess(tid, creator);
    tasks_.SetName(utid, name);
    if (!is_thread) {
      Command inherited = CommandOf(creator);
      CommandOf(tasks_.ProcessOf(utid)) = std::move(inherited);
    }
    // The child starts with its creator's name.
    tasks_.SetName(event.utid, name);
  }

  void Rename(uint32_t utid, std::string_view name) {
    tasks_.SetName(utid, name);
    const ThreadRow& thread = trace_.threads[utid];
    if (thread.upid == kNone || trace_.processes[thread.upid].pid != thread.tid || name.empty())
      return;
    trace_.processes[thread.upid].name = trace_.strings.Intern(MaskThreadName(name));
    // This may be an `exec`. If the process lives, its command line is read again.
    CommandOf(thread.upid) = {};
  }

  TraceModel& trace_;
  TaskTracker& tasks_;
  // By upid.
  std::vector<Command> commands_;
};

}  // namespace

std::unique_ptr<Importer> MakeTaskImporter(ImportContext* context) {
  return std::make_unique<TaskImporter>(context);
}

}  // namespace tracerd
