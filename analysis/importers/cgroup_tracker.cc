#include "analysis/importers/cgroup_tracker.h"

#include <climits>

#include "analysis/importers/container_names.h"
#include "base/strings.h"

namespace tracerd {

uint32_t CgroupTracker::FindChild(uint32_t parent, std::string_view path) {
  const StringId interned = trace_->strings.Intern(path);
  const auto [entry, is_new] = ids_.try_emplace(interned, trace_->cgroups.size());
  if (is_new) {
    const std::string container = NameContainer(path);
    trace_->cgroups.push_back(
        {interned, parent,
         container.empty() ? StringId::kNull : trace_->strings.Intern(container)});
  }
  return entry->second;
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
