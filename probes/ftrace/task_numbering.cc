#include "probes/ftrace/task_numbering.h"

#include "probes/procfs/pid_namespace.h"

namespace tracerd {

TaskNumbering::TaskNumbering(Tracefs* tracefs, Muxer* muxer, uint64_t pid_namespace)
    : pid_namespace_(pid_namespace) {
  if (proc_.HasKernelIds()) return;
  Result<std::shared_ptr<TracedTaskIds>> ids = TracedTaskIds::Open(tracefs, muxer);
  failure_ = ids.status();
  traced_ids_ = std::move(ids).value_or(nullptr);
  proc_ = proc_.Translated(traced_ids_ ? traced_ids_ : std::make_shared<TaskIds>());
}

bool TaskNumbering::IsUserInANamespace() const {
  return !proc_.sees_all_tasks() || (pid_namespace_ != 0 && pid_namespace_ != kInitialPidNamespace);
}

Result<uint32_t> TaskNumbering::ToKernel(uint32_t users_id) const {
  if (!failure_.ok()) {
    return Error(
        "this is a PID namespace, and the kernel's number for a process cannot be found out: {}. "
        "Record from the host, or through the host's service with --socket",
        failure_.message());
  }
  const int32_t kernel_id = proc_.Translate(
      FindTaskOfNamespace(Procfs(), pid_namespace_, static_cast<int32_t>(users_id)));
  if (kernel_id != 0 || !IsUserInANamespace()) return static_cast<uint32_t>(kernel_id);
  return Error("there is no process {} in this PID namespace that the recorder can see", users_id);
}

std::string TaskNumbering::Note() const {
  if (!failure_.ok()) {
    return "this is a PID namespace whose IDs cannot be translated, so no sizes are polled, and "
           "only "
           "tasks that start during the recording get names: " +
           failure_.message();
  }
  if (!IsUserInANamespace()) return "";
  return std::string(
             "this is a PID namespace, but the IDs in the trace and in filters are the host's") +
         (proc_.sees_all_tasks() ? ""
                                 : ". Processes outside it have no command lines or polled sizes");
}

}  // namespace tracerd
