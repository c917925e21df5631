#include "probes/procfs/mount_tree.h"

#include <algorithm>
#include <set>

#include "base/strings.h"

namespace tracerd {

MountTree::MountTree(std::string_view mountinfo) : mounts_(ParseMounts(mountinfo)) {
  std::set<int64_t> ids;
  for (const Mount& mount : mounts_) ids.insert(mount.id);
  const auto top = std::ranges::find_if(mounts_, [&](const Mount& mount) {
    return mount.parent_id == mount.id || !ids.contains(mount.parent_id);
  });
  if (top != mounts_.end() && top->point == "/") {
    root_index_ = top - mounts_.begin();
  } else {
    root_index_ = mounts_.size();
    mounts_.push_back({.id = top == mounts_.end() ? 0 : top->parent_id, .point = "/"});
  }
  for (size_t index = 0; index < mounts_.size(); ++index) {
    const Mount& mount = mounts_[index];
    if (index != root_index_) indices_[{mount.parent_id, mount.point}] = index;
  }
}

std::vector<const Mount*> MountTree::WayTo(std::string_view path) const {
  std::vector<const Mount*> way = {&mounts_[root_index_]};
  std::string so_far;
  for (const std::string_view name : Split(path, "/")) {
    so_far.append("/").append(name);
    const Mount* mount = way.back();
    // Mounts can be stacked. The count ends a circle, as in a list that changed while it was read.
    for (size_t height = 0; height < mounts_.size(); ++height) {
      const auto above = indices_.find({mount->id, so_far});
      if (above == indices_.end()) break;
      mount = &mounts_[above->second];
    }
    way.push_back(mount);
  }
  return way;
}

std::vector<std::string_view> MountTree::PointsOn(const Mount& mount) const {
  std::vector<std::string_view> points;
  const auto end = indices_.lower_bound({mount.id + 1, ""});
  for (auto child = indices_.lower_bound({mount.id, ""}); child != end; ++child)
    points.push_back(child->first.second);
  return points;
}

std::optional<std::string_view> PathBelow(std::string_view directory, std::string_view path) {
  if (path == directory) return "";
  if (directory == "/") return path;
  if (!path.starts_with(directory) || path[directory.size()] != '/') return std::nullopt;
  return path.substr(directory.size());
}

std::string JoinBelow(std::string_view directory, std::string_view below) {
  if (directory == "/" && !below.empty()) return std::string(below);
  return std::string(directory).append(below);
}

}  // namespace tracerd
