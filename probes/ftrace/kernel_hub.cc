#include "probes/ftrace/kernel_hub.h"

#include "probes/ftrace/task_numbering.h"

namespace tracerd {
namespace {

Status Renumber(const TaskNumbering& numbering, KernelSettings* settings) {
  for (std::vector<uint32_t>* ids : {&settings->pids, &settings->tids}) {
    for (uint32_t& id : *ids) {
      ASSIGN_OR_RETURN(id, numbering.ToKernel(id));
    }
  }
  return {};
}

}  // namespace

KernelHub::KernelHub(EventLoop* loop, std::unique_ptr<Tracefs> tracefs)
    : RingHub(loop, std::move(tracefs)), muxer_(tracefs_.get()), worker_(loop) {}

void KernelHub::Open(const FtraceSettings& settings, bool has_atrace, const OnOpen& then) {
  ++openings_under_way_;
  // The hub is destroyed only when its worker is idle, so jobs may point into it.
  worker_.Run([muxer = &muxer_, tracefs = tracefs_.get(), settings,
               has_atrace] { return Acquire(muxer, tracefs, settings, has_atrace); },
              [this, then](Result<Acquired> acquired) {
                --openings_under_way_;
                then(acquired.ok() ? AddTaps(*std::move(acquired)) : acquired.status());
              });
}

Result<KernelHub::Acquired> KernelHub::Acquire(Muxer* muxer, Tracefs* tracefs,
                                               const FtraceSettings& settings, bool has_atrace) {
  Acquired acquired;
  Opening& opening = acquired.opening;
  opening.set_up_lock = muxer->BeginSetUp();
  opening.selection = SelectEvents(*tracefs, settings, has_atrace);
  KernelSettings kernel = settings.kernel;
  if (!opening.selection.syscall_filter.empty())
    kernel.filters["raw_syscalls/sys_*"] = opening.selection.syscall_filter;

  const TaskNumbering numbering(tracefs, muxer, settings.pid_namespace);
  RETURN_IF_ERROR(Renumber(numbering, &kernel));
  acquired.traced_ids = numbering.traced_ids();
  opening.proc = numbering.proc();
  opening.traced_pids = kernel.pids;
  if (settings.command_pid != 0)
    opening.command_pid = numbering.ToKernel(settings.command_pid).value_or(0);

  ASSIGN_OR_RETURN(acquired.instance, muxer->Acquire(kernel, opening.proc));
  if (!kernel.pids.empty()) {
    opening.proc = opening.proc.WithTracedTasksIn(
        fmt::format("{}/{}set_event_pid", tracefs->root(), acquired.instance->directory()));
  }
  if (std::string note = numbering.Note(); !note.empty()) opening.notes.push_back(std::move(note));
  for (const EventName& event : opening.selection.events) {
    if (!acquired.instance->Receives(event)) opening.top_level_events.push_back(event);
  }
  if (opening.top_level_events.empty()) return acquired;

  Result<std::shared_ptr<Instance>> markers = muxer->AcquireForMarkers(settings.kernel);
  opening.top_level_error = markers.status();
  acquired.marker_instance = std::move(markers).value_or(nullptr);
  return acquired;
}

Result<RingHub::Opening> KernelHub::AddTaps(Acquired acquired) {
  Opening& opening = acquired.opening;
  if (acquired.traced_ids) {
    opening.proc_lease = std::make_shared<Lease>(
        [this, ids = acquired.traced_ids] { worker_.Run([ids] { ids->Close(); }); });
  }
  const bool wants_markers =
      opening.selection.Has(kMarkerEvent) || opening.selection.Has({"ftrace", "raw_data"});
  for (std::string& note : acquired.instance->Notes(wants_markers))
    opening.notes.push_back(std::move(note));
  if (acquired.marker_instance) {
    Result<std::shared_ptr<Tap>> markers = TapOf(std::move(acquired.marker_instance));
    opening.top_level_error = markers.status();
    opening.top_level_tap = std::move(markers).value_or(nullptr);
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
  const KernelTap::Hooks hooks{.release =
                                   [this](std::shared_ptr<Instance> unused) {
                                     worker_.Run([unused = std::move(unused)] {});
                                   },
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
