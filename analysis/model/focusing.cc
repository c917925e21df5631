#include "analysis/model/focusing.h"

#include <algorithm>

#include "analysis/model/process_choice.h"
#include "base/cgroup_path.h"
#include "base/strings.h"

namespace tracerd {
namespace {

std::vector<int64_t> NumbersNamed(const TraceModel& trace, std::string_view name) {
  std::vector<int64_t> numbers;
  for (const MetadataRow& row : trace.metadata) {
    if (row.name == name && row.number) numbers.push_back(*row.number);
  }
  return numbers;
}

void AddDescendants(const TraceModel& trace, std::vector<bool>* tree) {
  std::vector<std::vector<uint32_t>> children(trace.processes.size());
  std::vector<uint32_t> pending;
  for (uint32_t upid = 0; upid < trace.processes.size(); ++upid) {
    const uint32_t parent = trace.processes[upid].parent_upid;
    if (parent != kNone) children[parent].push_back(upid);
    if ((*tree)[upid]) pending.push_back(upid);
  }
  while (!pending.empty()) {
    const uint32_t parent = pending.back();
    pending.pop_back();
    for (const uint32_t child : children[parent]) {
      if ((*tree)[child]) continue;
      (*tree)[child] = true;
      pending.push_back(child);
    }
  }
}

// The kernel passed on only the tree's events. So they tell of a member whose fork is not in the
// file, and whose parent has gone.
void AddThoseThatChangedRss(const TraceModel& trace, std::vector<bool>* tree) {
  std::vector<bool> is_rss;
  for (const EventLayout& layout : trace.layouts)
    is_rss.push_back(layout.format.name.starts_with("rss_stat"));
  for (const EventRow& event : trace.events) {
    if (!is_rss[event.layout]) continue;
    const uint32_t upid = trace.threads[event.utid].upid;
    if (upid != kNone && !trace.processes[upid].is_kernel_thread) (*tree)[upid] = true;
  }
}

Result<uint32_t> FindCgroup(const TraceModel& trace, const std::string& wanted) {
  constexpr std::string_view kMountPoint = "/sys/fs/cgroup";
  if (trace.cgroups.empty()) return Error("has no cgroups: `tracerd memory` records them");
  std::string path = NormalizeCgroupPath(wanted);
  if (IsWithinCgroup(path, kMountPoint))
    path = NormalizeCgroupPath(path.substr(kMountPoint.size()));
  std::vector<std::string> paths;
  std::vector<uint32_t> named;
  for (uint32_t id = 0; id < trace.cgroups.size(); ++id) {
    const CgroupRow& cgroup = trace.cgroups[id];
    paths.emplace_back(trace.strings[cgroup.path]);
    if (paths.back() == path) return id;
    // Those below a container have its name too. A container also goes by its ID alone.
    const std::string_view name = trace.strings[cgroup.container];
    const bool is_top =
        cgroup.parent == kNone || trace.cgroups[cgroup.parent].container != cgroup.container;
    if (is_top && !name.empty() && (name == wanted || name.ends_with(" " + wanted)))
      named.push_back(id);
  }
  if (named.size() == 1) return named.front();
  if (!named.empty())
    return Error("has several cgroups named {}: give a path, such as {}", wanted,
                 paths[named.front()]);
  const std::optional<std::string> meant = NearestName(path, paths, 2);
  return Error(
      "has no cgroup {}{}", wanted,
      meant ? fmt::format(": did you mean {}?", *meant) : ". The SQL table `cgroup` lists them");
}

Status NarrowToCgroup(const TraceModel& trace, const std::string& wanted, Focus* focus) {
  ASSIGN_OR_RETURN(focus->cgroup, FindCgroup(trace, wanted));
  std::vector<bool> within(trace.processes.size());
  for (uint32_t upid = 0; upid < within.size(); ++upid)
    within[upid] =
        focus->HasProcess(upid) && trace.IsInCgroup(trace.processes[upid].cgroup, focus->cgroup);
  focus->processes = std::move(within);
  return {};
}

}  // namespace

std::vector<bool> FindRecordedTree(const TraceModel& trace) {
  const std::vector<int64_t> traced = NumbersNamed(trace, "traced_pid");
  const std::vector<int64_t> roots = traced.empty() ? NumbersNamed(trace, "command_pid") : traced;
  if (roots.empty()) return {};
  std::vector<bool> tree(trace.processes.size());
  for (const int64_t pid : roots) {
    // A later process with the same ID is a stranger.
    const auto first = std::ranges::find(trace.processes, pid, &ProcessRow::pid);
    if (first != trace.processes.end()) tree[first - trace.processes.begin()] = true;
  }
  const bool follows_forks = trace.FindMetadataNumber("follows_forks").value_or(0) != 0;
  if (follows_forks && !traced.empty()) AddThoseThatChangedRss(trace, &tree);
  if (follows_forks || traced.empty()) AddDescendants(trace, &tree);
  return tree;
}

Status FocusTrace(const FocusRequest& request, TraceModel* trace) {
  Focus focus = {.chosen = request.processes, .recorded_end_ts = trace->end_ts};
  if (trace->FindMetadataNumber("traced_pid")) focus.processes = FindRecordedTree(*trace);
  const std::string cgroup =
      request.cgroup.empty() ? std::string(trace->FindMetadata("traced_cgroup")) : request.cgroup;
  if (!cgroup.empty()) {
    RETURN_IF_ERROR(NarrowToCgroup(*trace, cgroup, &focus));
    trace->SetMetadata(
        {"chosen_cgroup", std::string(trace->strings[trace->cgroups[focus.cgroup].path])});
  }
  if (!request.processes.empty()) {
    ASSIGN_OR_RETURN(focus.processes, FindProcesses(*trace, focus.processes, request.processes));
    trace->SetMetadata({"chosen_processes", Join(request.processes, ", ")});
  }

  const int64_t length = std::max<int64_t>(trace->end_ts - trace->start_ts, 0);
  if (request.from_time.value_or(0) > 0) {
    if (*request.from_time >= length)
      return Error("lasts {}, so it ends before --from", FormatDuration(length));
    focus.from_ts = trace->start_ts + *request.from_time;
  }
  if (request.to_time && *request.to_time < length) {
    focus.to_ts = trace->start_ts + *request.to_time;
    trace->end_ts = focus.to_ts;
  }
  trace->focus = std::move(focus);
  return {};
}

}  // namespace tracerd
