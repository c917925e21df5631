#include "probes/procfs/task_events.h"

#include <sched.h>

#include <csignal>

#include "probes/ftrace/ftrace_source.h"
#include "probes/procfs/cgroup_tree.h"

namespace tracerd {
namespace {

void FollowNewTasks(FtraceSource* kernel, TaskNames* names) {
  kernel->OnEach({"task", "task_newtask"}, [names](uint64_t time, const RecordFields& fields) {
    const bool is_thread = (fields.Integer("clone_flags") & CLONE_THREAD) != 0;
    names->OnNewTask(time, fields.Integer("common_pid"), fields.Integer("pid"), is_thread,
                     fields.Text("comm"));
  });
}

void FollowRenames(FtraceSource* kernel, TaskNames* names) {
  kernel->OnEach({"task", "task_rename"}, [names](uint64_t time, const RecordFields& fields) {
    // Linux 6.14 dropped the pid for some releases.
    const uint64_t tid = fields.Integer("pid");
    names->OnRename(time, tid != 0 ? tid : fields.Integer("common_pid"), fields.Text("newcomm"));
  });
}

void FollowExits(FtraceSource* kernel, TaskNames* names) {
  kernel->OnEach({"sched", "sched_process_exit"},
                 [names](uint64_t time, const RecordFields& fields) {
                   names->OnExit(time, fields.Integer("pid"));
                 });
}

void FollowMoves(const Procfs& proc, FtraceSource* kernel, TaskNames* names) {
  const int64_t hierarchy = ParseMembership(proc.Read("/proc/self/cgroup")).hierarchy;
  const Result<CgroupTree> tree = CgroupTree::Find(proc);
  const bool has_same_paths = tree.ok() ? tree->HasKernelPaths() : proc.HasKernelCgroupPaths();
  const bool traces_all = proc.traced_list_path().empty();
  kernel->OnEach(kCgroupMoveEvent, [=](uint64_t time, const RecordFields& fields) {
    const auto tid = static_cast<int32_t>(fields.Integer("pid"));
    if (static_cast<int64_t>(fields.Integer("dst_root")) != hierarchy) return;
    if (traces_all || names->IsKnown(tid))
      names->OnMove(time, tid, has_same_paths ? fields.Text("dst_path") : "");
  });
}

// Whoever kills a process of the traced cgroup from outside needs a name: it may be systemd-oomd.
void FollowKillers(FtraceSource* kernel, TaskNames* names) {
  if (!kernel->recorded().contains(kSignalEvent)) return;
  kernel->OnEach(kSignalEvent, [names](uint64_t time, const RecordFields& fields) {
    const uint64_t signal = fields.Integer("sig");
    if ((signal == SIGKILL || signal == SIGTERM) && names->IsKnown(fields.Integer("pid")))
      names->OnStranger(time, fields.Integer("common_pid"));
  });
}

}  // namespace

std::unique_ptr<TaskNames> MakeTaskNames(const SourceContext& context, const Procfs& proc,
                                         FtraceSource* kernel) {
  if (!context.settings.processes) return nullptr;
  auto names = std::make_unique<TaskNames>(context, proc);
  if (kernel == nullptr) return names;
  if (context.settings.processes->follow_new_tasks) {
    FollowNewTasks(kernel, names.get());
    FollowRenames(kernel, names.get());
    FollowExits(kernel, names.get());
  }
  if (context.settings.processes->cgroups) FollowMoves(proc, kernel, names.get());
  if (!kernel->traced_cgroup().empty()) FollowKillers(kernel, names.get());
  kernel->AfterEachDrain([kernel, names = names.get()](uint64_t time) {
    names->OnDrained(time == FtraceSource::kEndOfTime ? time : kernel->ToBootTime(time));
  });
  return names;
}

}  // namespace tracerd
