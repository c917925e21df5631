#include "analysis/model/cgroup_choice.h"

#include <algorithm>
#include <vector>

#include "base/cgroup_path.h"
#include "base/container_path.h"

namespace tracerd {
namespace {

// Those below a container have its name too, and are left out.
void AddUnlessBelowOne(const std::string& path, std::vector<std::string>* paths) {
  const auto is_above = [&](const std::string& other) { return IsWithinCgroup(path, other); };
  if (std::ranges::none_of(*paths, is_above)) paths->push_back(path);
}

}  // namespace

std::string PathOfWantedCgroup(const std::string& wanted) {
  constexpr std::string_view kMountPoint = "/sys/fs/cgroup";
  const std::string path = NormalizeCgroupPath(wanted);
  return IsWithinCgroup(path, kMountPoint) ? NormalizeCgroupPath(path.substr(kMountPoint.size()))
                                           : path;
}

Result<std::string> ChooseCgroup(const std::map<std::string, std::string>& names,
                                 const std::string& wanted) {
  const std::string wanted_path = PathOfWantedCgroup(wanted);
  if (names.contains(wanted_path)) return wanted_path;
  std::vector<std::string> by_name;
  std::vector<std::string> by_end;
  for (const auto& [path, name] : names) {
    if (CgroupGoesBy(path, name, wanted)) AddUnlessBelowOne(path, &by_name);
    if (path.ends_with(wanted_path)) AddUnlessBelowOne(path, &by_end);
  }
  const std::vector<std::string>& found = by_name.empty() ? by_end : by_name;
  if (found.empty()) return std::string();
  if (found.size() == 1) return found.front();
  if (const std::optional<std::string> pod = FindCommonPod(found)) return *pod;
  return Error("has several cgroups named {}: give a path, such as {}", wanted, found.front());
}

}  // namespace tracerd
