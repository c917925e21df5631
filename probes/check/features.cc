#include "probes/check/features.h"

#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/strings.h"
#include "config/settings.h"
#include "probes/bpf/last_sizes.h"
#include "probes/bpf/rss_steps.h"
#include "probes/calls/long_calls.h"
#include "probes/census/page_census.h"
#include "probes/ftrace/tracefs/tracefs.h"
#include "probes/memory/page_feed.h"
#include "probes/procfs/cgroup_tree.h"
#include "probes/procfs/kallsyms.h"
#include "probes/stacks/heap_tracker.h"
#include "probes/stacks/kernel_heap_tracker.h"
#include "probes/stacks/stack_source.h"

namespace tracerd {
namespace {

constexpr std::string_view kBecomeRoot =
    "Run it as root, or start the service and join the group tracerd.";

// For what only a privileged process gets. A container's root may lack the capabilities.
std::string_view RemedyOfRefusal() {
  if (geteuid() != 0) return kBecomeRoot;
  return "Give it CAP_SYS_ADMIN. If it has that, see whether seccomp or a security module refuses.";
}

bool IsRefusal(const Status& status) {
  return status.error_number() == EACCES || status.error_number() == EPERM;
}

std::string_view RemedyOf(const Status& status, std::string_view unless_refused) {
  return IsRefusal(status) ? RemedyOfRefusal() : unless_refused;
}

// Why not even the simplest program runs.
std::string_view RemedyOfBpf(const Status& status) {
  if (sizeof(void*) != sizeof(uint64_t)) return "Use a 64-bit kernel and tracerd.";
  if (status.error_number() == ENOENT)
    return "Boot a kernel with CONFIG_DEBUG_INFO_BTF, and mount sysfs.";
  if (Procfs().Read("/sys/kernel/security/lockdown").find("[confidentiality]") != std::string::npos)
    return "Boot with lockdown=integrity.";
  return RemedyOf(status,
                  "Boot Linux 5.10 or later, with CONFIG_BPF_SYSCALL and CONFIG_BPF_EVENTS.");
}

Status TryToRecord(const Result<std::unique_ptr<Tracefs>>& tracefs) {
  if (!tracefs.ok()) return tracefs.status();
  if (!(*tracefs)->is_live()) return Error("{} is a dump, and no kernel", (*tracefs)->root());
  const std::string path = (*tracefs)->root() + "/tracing_on";
  return access(path.c_str(), W_OK) == 0 ? Status() : ErrnoError("cannot write {}", path);
}

Status TryKprobes(const Result<std::unique_ptr<Tracefs>>& tracefs) {
  RETURN_IF_ERROR(TryToRecord(tracefs));
  return (*tracefs)->Exists("kprobe_events") ? Status() : Error("this kernel has none");
}

Status TryCgroups() {
  ASSIGN_OR_RETURN(const CgroupTree tree, CgroupTree::Find(Procfs()));
  const std::string controllers = tree.Read(tree.top(), "cgroup.controllers");
  if (tree.is_version_1() || std::ranges::count(Split(controllers), "memory") != 0) return {};
  return Error("they have no memory controller");
}

class Trial {
 public:
  explicit Trial(const std::string& tracefs_directory)
      : tracefs_(OpenTracefs(tracefs_directory)), kernel_(KernelView::Open()) {}

  std::vector<Feature> TryAll() && {
    Add("Kernel events", TryToRecord(tracefs_), "Only `memory --once` and polls are recorded.",
        "Mount tracefs, and not read-only. The kernel needs CONFIG_FTRACE.");
    TryMemory();
    TryStacks();
    AddWithBpf("Causes of sleeps", TryLongCalls,
               "Waits for pipes, replies, rwlocks and the GIL look like idle sleep.", kReport);
    Add("Kprobes", TryKprobes(tracefs_),
        "None can be recorded, and a CPU quota shows only where the CPU then goes idle.",
        "Mount tracefs. The kernel needs CONFIG_KPROBE_EVENTS.");
    Add("Cgroups", TryCgroups(), "No memory is put down to a service or a container.",
        "Mount the cgroups with their memory controller. Some boards need cgroup_enable=memory.");
    Add("Pressure", ReadFile("/proc/pressure/memory").status(),
        "How long tasks waited for memory is not known.",
        "Boot with psi=1. The kernel needs CONFIG_PSI.");
    return std::move(features_);
  }

 private:
  void TryMemory() {
    AddWithBpf(
        "RSS in steps", [] { return LoadRssProgram(FtraceSettings().rss_step).status(); },
        "RSS comes from ftrace, at a higher cost.", "Boot a kernel that has the event rss_stat.");
    AddWithBpf(
        "Sizes at exits",
        [&] { return tracefs_.ok() ? TrySizesAtExits(**tracefs_) : tracefs_.status(); },
        "A history can miss the last peak of a process.",
        "Mount tracefs. Before Linux 6.16, the kernel needs CONFIG_KPROBE_EVENTS.");
    AddWithBpf(
        "Census of pages", [&] { return PageCensus(Procfs(), kernel_).TryWithBpf(); },
        "Cached files have no names.", "Boot a kernel with CONFIG_PROC_PAGE_MONITOR.");
    AddWithBpf(
        "Owners of pages", [] { return TryBpfPageFeed(/*wants_user_stacks=*/false); },
        "Pages are sampled with ftrace, at a higher cost, and not at all for a history.", kReport);
    Add("Kernel's symbols", ReadKallsyms("/proc", [](std::istream&) {}),
        "The kernel's functions have no names.",
        geteuid() != 0 ? kBecomeRoot : "Give it CAP_SYSLOG. The kernel needs CONFIG_KALLSYMS.");
  }

  void TryStacks() {
    const Status unwinding = TryUserStacks();
    const auto add_user_stacks = [&](std::string_view name, Status (*attempt)(),
                                     std::string_view consequence, std::string_view remedy) {
      if (unwinding.ok() || !kernel_.ok()) return AddWithBpf(name, attempt, consequence, remedy);
      Add(name, unwinding, consequence,
          "Run it in the machine's own PID namespace, on a kernel with CONFIG_PERF_EVENTS.");
    };
    add_user_stacks(
        "--stacks", [] { return TryBpfPageFeed(/*wants_user_stacks=*/true); },
        "The code that touched pages is not named.",
        "Before Linux 5.15, the kernel needs CONFIG_VMAP_STACK.");
    add_user_stacks("--heap", TryHeap, "A program's heap is not recorded.",
                    "Boot a kernel with CONFIG_UPROBE_EVENTS.");
    AddWithBpf("--kernel-heap", TryKernelHeap, "The kernel's heap is not recorded.", kReport);
  }

  void Add(std::string_view name, const Status& status, std::string_view consequence,
           std::string_view remedy) {
    features_.push_back({name, status, consequence, RemedyOf(status, remedy)});
  }

  void AddWithBpf(std::string_view name, const std::function<Status()>& attempt,
                  std::string_view consequence, std::string_view remedy) {
    if (kernel_.ok()) return Add(name, attempt(), consequence, remedy);
    features_.push_back({name, Error("no BPF: {}", kernel_.status().message()), consequence,
                         RemedyOfBpf(kernel_.status())});
  }

  // A kernel that runs one of the programs should run these too.
  static constexpr std::string_view kReport = "Please report this, with the kernel's version.";

  const Result<std::unique_ptr<Tracefs>> tracefs_;
  const Result<std::shared_ptr<KernelView>> kernel_;
  std::vector<Feature> features_;
};

}  // namespace

std::vector<Feature> TryFeatures(const std::string& tracefs_directory) {
  return Trial(tracefs_directory).TryAll();
}

}  // namespace tracerd
