#include "analysis/importers/cgroup_tracker.h"

#include <algorithm>
#include <climits>

#include "analysis/importers/container_names.h"
#include "base/container_path.h"
#include "base/strings.h"

namespace tracerd {

uint32_t CgroupTracker::FindChild(uint32_t parent, std::string_view path) {
  const StringId interned = trace_->strings.Intern(path);
  const auto [entry, is_new] = ids_.try_emplace(interned, trace_->cgroups.size());
  if (is_new) trace_->cgroups.push_back({interned, parent, ChooseName(path)});
  return entry->second;
}

std::string_view CgroupTracker::FindGivenName(std::string_view path) const {
  const auto found = given_names_.find(path);
  return found == given_names_.end() ? std::string_view() : found->second;
}

StringId CgroupTracker::ChooseName(std::string_view path) const {
  const ContainerPath parts = ContainerPath::Parse(path);
  std::string name(FindGivenName(parts.innermost()));
  if (name.empty()) name = NameContainer(path, FindGivenName(parts.pod));
  return name.empty() ? StringId::kNull : trace_->strings.Intern(name);
}

void CgroupTracker::Name(uint32_t cgroup, std::string_view name) {
  constexpr size_t kLongestName = 512;
  name = name.substr(0, kLongestName);
  const std::string path(trace_->strings[trace_->cgroups[cgroup].path]);
  // A recording of one container has no poll of its pod, whose name is the start of its own.
  const ContainerPath parts = ContainerPath::Parse(path);
  if (!parts.pod.empty() && !parts.container.empty() && std::ranges::count(name, '/') == 2)
    Keep(parts.pod, name.substr(0, name.rfind('/')));
  Keep(path, name);
}

// The first name stands, since a cgroup is one container's for life.
void CgroupTracker::Keep(std::string_view path, std::string_view name) {
  if (name.empty() || !given_names_.try_emplace(std::string(path), name).second) return;
  const uint32_t cgroup = Find(path);
  for (uint32_t id = cgroup; id < trace_->cgroups.size(); ++id) {
    if (!trace_->IsInCgroup(id, cgroup)) continue;
    CgroupRow& row = trace_->cgroups[id];
    row.container = ChooseName(trace_->strings[row.path]);
  }
}

uint32_t CgroupTracker::Find(std::string_view path) {
  if (path.empty()) return kNone;
  path = path.substr(0, PATH_MAX);
  if (const auto known = ids_.find(trace_->strings.Intern(path)); known != ids_.end())
    return known->second;
  // From within a cgroup namespace, what is outside begins with "/..", and is not below its root.
  uint32_t cgroup = path.starts_with("/..") ? kNone : FindChild(kNone, "/");
  std::string so_far;
  for (const std::string_view name : Split(path, "/"))
    cgroup = FindChild(cgroup, so_far.append("/").append(name));
  return cgroup;
}

}  // namespace tracerd
