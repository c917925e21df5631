#include "base/directory_groups.h"

#include <map>

namespace tracerd {

std::string_view ParentDirectoryOf(std::string_view path) {
  return path.starts_with('/') ? path.substr(0, path.rfind('/')) : std::string_view();
}

std::vector<std::string_view> GroupByDirectory(std::span<const SizedPath> paths, int64_t least) {
  struct Group {
    int64_t size = 0;
    std::vector<size_t> members;
  };
  // What is in a directory comes before it.
  std::map<std::string_view, Group, std::greater<>> open;
  for (size_t i = 0; i < paths.size(); ++i) {
    open[paths[i].path].size += paths[i].size;
    open[paths[i].path].members.push_back(i);
  }

  std::vector<std::string_view> groups(paths.size());
  for (const auto& [path, group] : open) {
    if (group.size >= least || path.empty()) {
      for (const size_t member : group.members) groups[member] = path;
      continue;
    }
    Group& parent = open[ParentDirectoryOf(path)];
    parent.size += group.size;
    parent.members.insert(parent.members.end(), group.members.begin(), group.members.end());
  }
  return groups;
}

}  // namespace tracerd
