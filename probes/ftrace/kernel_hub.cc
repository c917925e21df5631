#include "probes/ftrace/kernel_hub.h"

#include <algorithm>

#include "probes/ftrace/persistent_tap.h"
#include "probes/ftrace/task_numbering.h"
#include "probes/persistent/boot_arguments.h"
#include "probes/persistent/ring_rescue.h"
#include "probes/procfs/cgroup_tree.h"
#include "probes/procfs/container_lookup.h"

namespace tracerd {
namespace {

constexpr uint32_t kSmallRingKb = 1024;

Status Renumber(const TaskNumbering& numbering, KernelSettings* settings) {
  for (std::vector<uint32_t>* ids : {&settings->pids, &settings->tids}) {
    for (uint32_t& id : *ids) {
      ASSIGN_OR_RETURN(id, numbering.ToKernel(id));
    }
  }
  return {};
}

// Narrows the settings to the threads of a cgroup, and returns its path.
Result<std::string> TraceOnlyCgroup(const Procfs& proc, const std::string& wanted,
                                    KernelSettings* settings) {
  // An empty list would trace every task.
  constexpr uint32_t kIdleTask = 0;
  ASSIGN_OR_RETURN(const CgroupTree tree, CgroupTree::Find(proc));
  const std::string container =
      tree.Resolve(wanted).ok() ? "" : FindCgroupOfContainer(proc, tree, wanted);
  ASSIGN_OR_RETURN(std::string cgroup, tree.Resolve(container.empty() ? wanted : container));
  for (const int32_t tid : tree.ListThreads(cgroup)) settings->tids.push_back(tid);
  if (settings->tids.empty()) settings->tids.push_back(kIdleTask);
  settings->follow_forks = true;
  settings->cgroup = cgroup;
  return cgroup;
}

// If only rare events remain, small rings will do.
void LeaveRssToProgram(EventSelection* selection, KernelSettings* settings) {
  std::erase(selection->events, kRssEvent);
  const auto is_rare = [&](const EventName& event) {
    return IsRare(event) || (event == kMarkerEvent && selection->has_markers_only_for_lmkd);
  };
  if (settings->buffer_size_kb == 0 && std::ranges::all_of(selection->events, is_rare))
    settings->buffer_size_kb = kSmallRingKb;
}

// The kernel filters an event by the task that is running, and for these that is often a stranger.
bool IsDoneByOthers(const EventName& event) {
  return event == kOomKillEvent || event == kSignalEvent || event == kCgroupMoveEvent;
}

// To set such an instance up erases its ring.
Status RescueIfBootMapped(Tracefs* tracefs, const std::string& instance) {
  if (instance.empty() || !IsBootMapped(*tracefs, DirectoryOfInstance(instance))) return {};
  const Status rescued = RescueRing(tracefs, instance, WhoseRing::kAnyones);
  if (rescued.ok()) return {};
  return Error("the last boot's ring must be saved first, and it stays in the kernel: {}",
               rescued.message());
}

Result<std::shared_ptr<Instance>> BorrowPersistentRing(Muxer* muxer, Tracefs* tracefs,
                                                       KernelSettings settings,
                                                       const Procfs& proc) {
  settings.instance_name = kPersistentInstance;
  if (!IsBootMapped(*tracefs, DirectoryOfInstance(kPersistentInstance)))
    return Status(ExplainMissingRing(Procfs(), kPersistentInstance));
  RETURN_IF_ERROR(RescueIfBootMapped(tracefs, settings.instance_name));
  return muxer->BorrowUnshared(settings, proc);
}

}  // namespace

KernelHub::KernelHub(EventLoop* loop, std::unique_ptr<Tracefs> tracefs)
    : RingHub(loop, std::move(tracefs)), muxer_(tracefs_.get()), worker_(loop) {}

void KernelHub::Open(const FtraceSettings& settings, const OnOpen& then) {
  ++openings_under_way_;
  // The hub is destroyed only when its worker is idle, so jobs may point into it.
  worker_.Run([muxer = &muxer_, tracefs = tracefs_.get(),
               settings] { return Acquire(muxer, tracefs, settings); },
              [this, then](Result<Acquired> acquired) {
                --openings_under_way_;
                then(acquired.ok() ? AddTaps(*std::move(acquired)) : acquired.status());
              });
}

Result<KernelHub::Acquired> KernelHub::Acquire(Muxer* muxer, Tracefs* tracefs,
                                               const FtraceSettings& settings) {
  Acquired acquired;
  Opening& opening = acquired.opening;
  opening.set_up_lock = muxer->BeginSetUp();
  opening.selection = SelectEvents(*tracefs, settings);
  KernelSettings kernel = settings.kernel;
  if (settings.has_rss_program) LeaveRssToProgram(&opening.selection, &kernel);
  if (!opening.selection.syscall_filter.empty())
    kernel.filters["raw_syscalls/sys_*"] = opening.selection.syscall_filter;

  const TaskNumbering numbering(tracefs, muxer, settings.pid_namespace);
  RETURN_IF_ERROR(Renumber(numbering, &kernel));
  acquired.traced_ids = numbering.traced_ids();
  opening.proc = numbering.proc();
  opening.traced_pids = kernel.pids;
  if (settings.command_pid != 0)
    opening.command_pid = numbering.ToKernel(settings.command_pid).value_or(0);
  if (!settings.cgroup.empty()) {
    ASSIGN_OR_RETURN(opening.traced_cgroup,
                     TraceOnlyCgroup(opening.proc, settings.cgroup, &kernel));
  }

  if (settings.is_persistent) {
    ASSIGN_OR_RETURN(acquired.persistent_instance,
                     BorrowPersistentRing(muxer, tracefs, kernel, opening.proc));
    // Beside a ring that is not read, this one has the few events that the probes must see.
    kernel = {.buffer_size_kb = kSmallRingKb};
  }
  if (!kernel.preserve_buffer || kernel.instance_name == kPersistentInstance)
    RETURN_IF_ERROR(RescueIfBootMapped(tracefs, kernel.instance_name));
  ASSIGN_OR_RETURN(acquired.instance, muxer->Acquire(kernel, opening.proc));
  if (!kernel.pids.empty() || !settings.cgroup.empty()) {
    opening.proc = opening.proc.WithTracedTasksIn(
        fmt::format("{}/{}set_event_pid", tracefs->root(), acquired.instance->directory()));
  }
  if (std::string note = numbering.Note(); !note.empty()) opening.notes.push_back(std::move(note));
  if (!settings.is_persistent) AcquireOther(muxer, settings.kernel, &acquired);
  return acquired;
}

void KernelHub::AcquireOther(Muxer* muxer, const KernelSettings& settings, Acquired* acquired) {
  Opening& opening = acquired->opening;
  for (const EventName& event : opening.selection.events) {
    if (!acquired->instance->Receives(event)) opening.other_events.push_back(event);
  }
  if (!opening.other_events.empty()) {
    constexpr uint32_t kRingForLmkdKb = 512;
    KernelSettings for_markers = settings;
    if (opening.selection.has_markers_only_for_lmkd && opening.other_events.size() == 1)
      for_markers.buffer_size_kb = kRingForLmkdKb;
    Result<std::shared_ptr<Instance>> markers = muxer->AcquireForMarkers(for_markers);
    opening.other_tap_error = markers.status();
    acquired->other_instance = std::move(markers).value_or(nullptr);
  } else if (!opening.traced_cgroup.empty()) {
    const KernelSettings unfiltered{.buffer_size_kb = 512,
                                    .monotonic_raw_clock = settings.monotonic_raw_clock,
                                    .filters = settings.filters};
    acquired->other_instance = muxer->CreateUnshared(unfiltered).value_or(nullptr);
  }
  if (opening.traced_cgroup.empty() || !acquired->other_instance) return;
  std::ranges::copy_if(opening.selection.events, std::back_inserter(opening.other_events),
                       IsDoneByOthers);
}

void KernelHub::OpenOwn(const KernelSettings& settings, const std::vector<EventName>& events,
                        const OnOpenOwn& then) {
  using Made = Result<std::shared_ptr<Instance>>;
  const auto make = [muxer = &muxer_, settings, events]() -> Made {
    ASSIGN_OR_RETURN(std::shared_ptr<Instance> instance, muxer->CreateUnshared(settings));
    for (const EventName& event : events) RETURN_IF_ERROR(instance->Enable(event));
    return instance;
  };
  worker_.Run(
      make, [this, then](Made made) { then(made.ok() ? TapOf(*std::move(made)) : made.status()); });
}

void KernelHub::Refilter(const Tap& own_tap, const std::vector<EventName>& events,
                         const std::string& filter, const Callback& then) {
  // The kernel waits for a grace period. The same worker removes the instance, and so only later.
  worker_.Run([tracefs = tracefs_.get(), events, filter,
               directory = static_cast<const KernelTap&>(own_tap).instance()->directory()] {
    for (const EventName& event : events)
      (void)tracefs->Replace(directory + event.Directory() + "/filter", filter);
  });
  worker_.WhenDone(then);
}

void KernelHub::Release(std::shared_ptr<Instance> instance) {
  worker_.Run([unused = std::move(instance)] {});
}

Result<RingHub::Opening> KernelHub::AddTaps(Acquired acquired) {
  Opening& opening = acquired.opening;
  if (acquired.traced_ids) {
    opening.proc_lease = std::make_shared<Lease>(
        [this, ids = acquired.traced_ids] { worker_.Run([ids] { ids->Close(); }); });
  }
  const bool wants_markers =
      opening.selection.Has(kMarkerEvent) || opening.selection.Has({"ftrace", "raw_data"});
  const Instance& recorded =
      *(acquired.persistent_instance ? acquired.persistent_instance : acquired.instance);
  for (std::string& note : recorded.Notes(wants_markers)) opening.notes.push_back(std::move(note));
  if (acquired.persistent_instance) {
    opening.persistent_tap = MakePersistentTap(std::move(acquired.persistent_instance),
                                               std::bind_front(&KernelHub::Release, this));
  }
  if (acquired.other_instance) {
    Result<std::shared_ptr<Tap>> other = TapOf(std::move(acquired.other_instance));
    opening.other_tap_error = other.status();
    opening.other_tap = std::move(other).value_or(nullptr);
  }
  ASSIGN_OR_RETURN(opening.tap, TapOf(std::move(acquired.instance)));
  return std::move(opening);
}

Result<std::shared_ptr<Tap>> KernelHub::TapOf(std::shared_ptr<Instance> instance) {
  std::erase_if(taps_, [](const auto& tap) { return tap.expired(); });
  for (const auto& weak : taps_) {
    if (std::shared_ptr<KernelTap> tap = weak.lock(); tap->instance() == instance.get())
      return std::shared_ptr<Tap>(std::move(tap));
  }
  const KernelTap::Hooks hooks{.release = std::bind_front(&KernelHub::Release, this),
                               .is_setting_up = [this] { return openings_under_way_ != 0; }};
  auto tap = std::make_shared<KernelTap>(loop_, tracefs_.get(), std::move(instance), hooks);
  RETURN_IF_ERROR(tap->OpenRings());
  taps_.push_back(tap);
  return std::shared_ptr<Tap>(std::move(tap));
}

void KernelHub::ClearLeftovers() {
  worker_.Run([muxer = &muxer_] { muxer->BeginSetUp(); });
}

void KernelHub::WhenRestored(const Callback& then) {
  // An opening whose recording has gone meanwhile is given back only when it arrives.
  worker_.WhenDone([this, then] { worker_.WhenDone(then); });
}

}  // namespace tracerd
