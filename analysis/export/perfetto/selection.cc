#include "analysis/export/perfetto/selection.h"

#include <algorithm>

namespace tracerd {
namespace {

// Another process's `exec` has the path of its file, which is private.
bool IsExec(const EventLayout& layout) { return layout.format.name == "sched_process_exec"; }

// Without other processes' switches, a reader would think that they ran until the chosen ones did.
// Without their births and deaths, it would mix up those that shared an ID.
bool IsOfWholeMachine(const EventLayout& layout) {
  const std::string& name = layout.format.name;
  return layout.group == "power" || layout.group == "task" || name == "sched_switch" ||
         name.starts_with("sched_wak") || (name.starts_with("sched_process_") && !IsExec(layout));
}

}  // namespace

Selection::Selection(const TraceModel* trace, const Window& window, bool cuts_processes)
    : trace_(trace), window_(window) {
  if (!cuts_processes) return;
  for (uint32_t upid = 0; upid < trace->processes.size(); ++upid) {
    if (window_.HasProcess(upid)) pids_.insert(trace->processes[upid].pid);
  }
  // A cgroup may have no process, which must not mean all of them.
  if (pids_.empty()) pids_.insert(0);
  ChooseEvents();
}

bool Selection::HasThread(uint32_t utid) const {
  const uint32_t upid = trace_->threads[utid].upid;
  return upid != kNone && window_.HasProcess(upid);
}

void Selection::ChooseEvents() {
  std::unordered_set<int64_t> tids;
  for (uint32_t utid = 0; utid < trace_->threads.size(); ++utid) {
    if (HasThread(utid)) tids.insert(trace_->threads[utid].tid);
  }
  // By layout.
  std::vector<bool> is_of_machine;
  std::vector<uint16_t> pid_fields;
  for (const EventLayout& layout : trace_->layouts) {
    is_of_machine.push_back(IsOfWholeMachine(layout));
    pid_fields.push_back(IsExec(layout) ? EventLayout::kNoField : layout.FindField("pid"));
  }
  DecodedEvent decoded;
  const auto names_a_chosen_thread = [&](uint32_t event) {
    const uint16_t field = pid_fields[trace_->events[event].layout];
    if (field == EventLayout::kNoField) return false;
    trace_->Decode(event, &decoded);
    return tids.contains(static_cast<int64_t>(decoded.fields[field].integer));
  };
  is_chosen_.resize(trace_->events.size());
  for (uint32_t event = 0; event < is_chosen_.size(); ++event) {
    const EventRow row = trace_->events[event];
    is_chosen_[event] = HasTime(row.ts) && (is_of_machine[row.layout] || HasThread(row.utid) ||
                                            names_a_chosen_thread(event));
  }
  // Others change a process's counters too, as kswapd does its RSS.
  for (const CounterRow counter : trace_->counters) {
    const Owner owner = trace_->tracks[counter.track].owner;
    if (counter.event != kNone && owner.kind == Owner::Kind::kProcess &&
        window_.HasProcess(owner.id))
      is_chosen_[counter.event] = true;
  }
}

bool Selection::HasEvent(int64_t ts, uint32_t cpu, int32_t tid) const {
  if (!HasTime(ts) || !cuts_processes()) return HasTime(ts);
  const PackedRows<EventRow>& events = trace_->events;
  for (uint32_t id = events.CountBefore(ts); id < events.size() && events[id].ts == ts; ++id) {
    const EventRow row = events[id];
    if (row.cpu == cpu && trace_->threads[row.utid].tid == tid && is_chosen_[id]) return true;
  }
  return false;
}

}  // namespace tracerd
