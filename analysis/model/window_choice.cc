#include "analysis/model/window_choice.h"

#include <algorithm>

#include "analysis/model/cgroup_choice.h"
#include "analysis/model/process_choice.h"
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

// A parent nearly always has the lower ID, so the first round does most of it.
void AddDescendants(const TraceModel& trace, std::vector<bool>* tree) {
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (uint32_t upid = 0; upid < trace.processes.size(); ++upid) {
      const uint32_t parent = trace.processes[upid].parent_upid;
      if (parent != kNone && (*tree)[parent] && !(*tree)[upid]) (*tree)[upid] = has_grown = true;
    }
  }
}

// The kernel passed on only the tree's events. So they tell of a member whose fork is not in the
// file, and whose parent has gone.
void AddThoseThatChangedRss(const TraceModel& trace, std::vector<bool>* tree) {
  std::vector<bool> is_rss;
  for (const EventLayout& layout : trace.layouts)
    is_rss.push_back(layout.format.name.starts_with("rss_stat"));
  for (const EventRow event : trace.events) {
    if (!is_rss[event.layout]) continue;
    const uint32_t upid = trace.threads[event.utid].upid;
    if (upid != kNone && !trace.processes[upid].is_kernel_thread) (*tree)[upid] = true;
  }
}

Result<uint32_t> FindCgroup(const TraceModel& trace, const std::string& wanted) {
  if (trace.cgroups.empty()) return Error("has no cgroups: `tracerd memory` records them");
  std::vector<std::string> paths;
  std::map<std::string, std::string> names;
  for (const CgroupRow cgroup : trace.cgroups)
    names[paths.emplace_back(trace.strings[cgroup.path])] = trace.strings[cgroup.container];
  ASSIGN_OR_RETURN(const std::string path, ChooseCgroup(names, wanted));
  if (!path.empty()) return static_cast<uint32_t>(std::ranges::find(paths, path) - paths.begin());
  const std::optional<std::string> meant = NearestName(PathOfWantedCgroup(wanted), paths, 2);
  return Error(
      "has no cgroup {}{}", wanted,
      meant ? fmt::format(": did you mean {}?", *meant) : ". The SQL table `cgroup` lists them");
}

std::vector<bool> FindMembers(const TraceModel& trace, const Window& window) {
  std::vector<bool> members(trace.processes.size());
  for (const FactRow& row : trace.memory.facts) {
    const auto* const move = std::get_if<fact::Move>(&row.fact);
    if (move == nullptr || row.ts > window.to_ts || !window.HasProcess(move->upid)) continue;
    const bool is_within = trace.IsInCgroup(move->cgroup, window.cgroup);
    if (is_within || row.ts < window.from_ts) members[move->upid] = is_within;
  }
  return members;
}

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

}  // namespace

Window WholeWindow(const TraceModel& trace) {
  return {
      .start_ts = trace.start_ts, .end_ts = trace.end_ts, .recorded_tree = FindRecordedTree(trace)};
}

Result<Window> ChooseWindow(const WindowRequest& request, const TraceModel& trace) {
  Window window = WholeWindow(trace);
  window.slice_pattern = request.slice_pattern;
  const int64_t length = std::max<int64_t>(trace.end_ts - trace.start_ts, 0);
  if (request.from_time.value_or(0) > 0) {
    if (*request.from_time >= length)
      return Error("lasts {}, so it ends before --from", FormatDuration(length));
    window.from_ts = window.start_ts = trace.start_ts + *request.from_time;
  }
  if (request.to_time && *request.to_time < length)
    window.to_ts = window.end_ts = trace.start_ts + *request.to_time;

  if (trace.FindMetadataNumber("traced_pid")) window.processes = window.recorded_tree;
  const std::string cgroup =
      request.cgroup.empty() ? std::string(trace.FindMetadata("traced_cgroup")) : request.cgroup;
  if (!cgroup.empty()) {
    ASSIGN_OR_RETURN(window.cgroup, FindCgroup(trace, cgroup));
    window.processes = FindMembers(trace, window);
  }
  window.chosen = request.processes;
  if (!window.chosen.empty()) {
    ASSIGN_OR_RETURN(window.processes, FindProcesses(trace, window.processes, window.chosen));
  }
  return window;
}

}  // namespace tracerd
