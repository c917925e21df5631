// The lives and names of threads and processes.

#include <sched.h>

#include "analysis/importers/importers.h"
#include "protos/field_numbers.h"
#include "protos/message_view.h"

namespace tracerd {
namespace {

namespace tree = fields::ProcessTree;
constexpr int64_t kKthreaddPid = 2;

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
        tasks_.SetName(pid == 0 ? tasks_.Thread(tid) : tasks_.ThreadIn(tid, pid),
                       thread.Text(tree::Thread::kName));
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
    context->On("sched_process_exec", {"pid", "old_pid"},
                [this](const Event&, Field tid, Field old_tid) {
                  if (old_tid.number() != 0 && old_tid.number() != tid.number())
                    tasks_.Retire(old_tid.number());
                });
    context->On("sched_process_exit", {"pid", "comm"}, [this](const Event&, Field tid, Field name) {
      tasks_.SetName(tasks_.Thread(tid.number()), name.text());
      tasks_.Exit(tid.number());
    });
    context->On("sched_process_free", {"pid"},
                [this](const Event&, Field tid) { tasks_.Free(tid.number()); });
  }

  void Finish() override { tasks_.Finish(); }

 private:
  void Describe(MessageView message) {
    const int64_t pid = message.Integer(tree::Process::kPid);
    const int64_t parent = message.Integer(tree::Process::kPpid);
    if (pid == 0) return;
    const uint32_t upid = tasks_.Process(pid);
    const uint32_t parent_upid = message.Has(tree::Process::kPpid) ? tasks_.Process(parent) : kNone;
    ProcessRow& process = trace_.processes[upid];
    if (process.parent_upid == kNone) process.parent_upid = parent_upid;
    if (message.Has(tree::Process::kUid)) process.uid = message.Integer(tree::Process::kUid);
    if (!process.start_ts && message.Has(tree::Process::kProcessStartFromBoot))
      process.start_ts = message.Integer(tree::Process::kProcessStartFromBoot);
    if (message.Has(tree::Process::kIsKthread))
      process.is_kernel_thread = message.Integer(tree::Process::kIsKthread) != 0;
    std::string cmdline;
    message.ForEachMessage(tree::Process::kCmdline, [&](MessageView argument) {
      if (cmdline.empty() && !argument.bytes().empty())
        process.name = trace_.strings.Intern(argument.bytes());
      cmdline.append(cmdline.empty() ? "" : " ").append(argument.bytes());
    });
    if (!cmdline.empty()) process.cmdline = trace_.strings.Intern(cmdline);
    // Traces from before is_kthread.
    if (!message.Has(tree::Process::kIsKthread) && parent == kKthreaddPid &&
        trace_.strings[trace_.processes[parent_upid].name] == "kthreadd")
      process.is_kernel_thread = true;
  }

  void Start(const Event& event, int64_t tid, std::string_view name, bool is_thread) {
    const uint32_t creator = tasks_.ProcessOf(event.utid);
    tasks_.SetName(is_thread ? tasks_.StartThread(tid, creator) : tasks_.StartProcess(tid, creator),
                   name);
    // The child starts with its creator's name.
    tasks_.SetName(event.utid, name);
  }

  void Rename(uint32_t utid, std::string_view name) {
    tasks_.SetName(utid, name);
    const ThreadRow& thread = trace_.threads[utid];
    if (thread.upid != kNone && trace_.processes[thread.upid].pid == thread.tid && !name.empty())
      trace_.processes[thread.upid].name = trace_.strings.Intern(name);
  }

  TraceModel& trace_;
  TaskTracker& tasks_;
};

}  // namespace

std::unique_ptr<Importer> MakeTaskImporter(ImportContext* context) {
  return std::make_unique<TaskImporter>(context);
}

}  // namespace tracerd
