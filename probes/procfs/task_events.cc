#include "probes/procfs/task_events.h"

#include <sched.h>

#include "probes/ftrace/ftrace_source.h"
#include "probes/procfs/task_names.h"

namespace tracerd {
namespace {

void FollowNewTasks(FtraceSource* kernel, TaskNames* names) {
  const Result<EventFormat> format = kernel->Listen({"task", "task_newtask"});
  if (!format.ok()) return;
  kernel->Observe(format->id,
                  [=, format = *format](uint32_t, uint64_t time, std::string_view record) {
                    const RecordFields fields(format, record);
                    const bool is_thread = (fields.Integer("clone_flags") & CLONE_THREAD) != 0;
                    names->OnNewTask(kernel->ToBootTime(time), fields.Integer("common_pid"),
                                     fields.Integer("pid"), is_thread, fields.Text("comm"));
                    return true;
                  });
}

void FollowRenames(FtraceSource* kernel, TaskNames* names) {
  const Result<EventFormat> format = kernel->Listen({"task", "task_rename"});
  if (!format.ok()) return;
  // Linux 6.14 dropped the pid for some releases.
  const char* const tid_field = format->FindField("pid") != nullptr ? "pid" : "common_pid";
  kernel->Observe(format->id, [=, format = *format](uint32_t, uint64_t time,
                                                    std::string_view record) {
    const RecordFields fields(format, record);
    names->OnRename(kernel->ToBootTime(time), fields.Integer(tid_field), fields.Text("newcomm"));
    return true;
  });
}

}  // namespace

std::unique_ptr<DataSource> MakeTaskNames(SourceContext* context) {
  if (!context->settings.processes) return nullptr;
  auto names = std::make_unique<TaskNames>(context);
  FtraceSource* const kernel = context->kernel_events;
  if (kernel == nullptr) return names;
  if (context->settings.processes->follow_new_tasks) {
    FollowNewTasks(kernel, names.get());
    FollowRenames(kernel, names.get());
  }
  kernel->AfterEachDrain([kernel, names = names.get()](uint64_t time) {
    names->OnDrained(time == FtraceSource::kEndOfTime ? time : kernel->ToBootTime(time));
  });
  return names;
}

}  // namespace tracerd
