#include "analysis/history/cgroup_names.h"

#include "base/cgroup_path.h"

namespace tracerd::history {

void CgroupNames::Add(const std::string& path, const std::string& name) {
  // Until the node tells a container's name, it goes by words such as "docker 3f2a9c1b7d4e". No
  // runtime allows a space in a name.
  std::string& known = names_[path];
  const bool is_given = !name.empty() && name.find(' ') == std::string::npos;
  if (known.empty() || is_given) known = name;
}

std::string CgroupNames::NameOrPath(const std::string& path) const {
  const auto found = names_.find(path);
  return found == names_.end() ? path : std::string(PreferCgroupName(path, found->second));
}

std::string CgroupNames::FindContainer(const std::string& path) const {
  const std::string name = NameOrPath(path);
  return name == path ? "" : name;
}

}  // namespace tracerd::history
