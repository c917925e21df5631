#include "analysis/stalls/kernel_threads.h"

#include <algorithm>

#include "base/strings.h"

namespace tracerd {
namespace {

constexpr int64_t kKthreaddPid = 2;

// The beginnings of the names of mainline's threads, and of those that phones commonly add.
constexpr std::string_view kKernelsNames =
    "kworker/ ksoftirqd/ migration/ cpuhp/ idle_inject/ irq/ irq_work/ napi/ watchdog/ rcu_ rcuc/ "
    "rcub/ rcuog/ rcuop/ rcuos/ rcuob/ jbd2/ xfsaild/ btrfs-transacti btrfs-cleaner f2fs_ "
    "dmcrypt_write kswapd kcompactd khugepaged ksmd kthreadd kauditd khungtaskd kdevtmpfs "
    "oom_reaper watchdogd scsi_eh_ mmcqd/ sugov: kschedfreq: cfinteractive crtc_commit: "
    "crtc_event: kgsl_ mdss_fb core_ctl/ psimon";

}  // namespace

bool IsKernelThread(const TraceModel& trace, uint32_t utid) {
  const ThreadRow& thread = trace.threads[utid];
  if (thread.upid != kNone) {
    const ProcessRow& process = trace.processes[thread.upid];
    if (process.is_kernel_thread) return true;
    if (process.pid != thread.tid) return false;
    if (process.parent_upid != kNone)
      return trace.processes[process.parent_upid].pid == kKthreaddPid;
  }
  static const std::vector<std::string_view> beginnings = Split(kKernelsNames);
  const std::string_view name = trace.strings[thread.name];
  return std::ranges::any_of(
      beginnings, [&](std::string_view beginning) { return name.starts_with(beginning); });
}

}  // namespace tracerd
