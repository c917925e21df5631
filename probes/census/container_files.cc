#include "probes/census/container_files.h"

#include <algorithm>
#include <filesystem>
#include <optional>

#include "base/cgroup_path.h"
#include "base/container_path.h"
#include "probes/census/file_facts.h"
#include "probes/procfs/cgroup_tree.h"
#include "probes/procfs/mount_tree.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

namespace kind = fields::MemoryInventory::Kind;

bool HasPath(const InventoryItem& item) {
  constexpr uint32_t kKinds[] = {kind::kTmpfsFile,  kind::kDeletedTmpfsFile,  kind::kTmpfsFiles,
                                 kind::kCachedFile, kind::kDeletedCachedFile, kind::kCachedFiles};
  return item.size >= kSmallestItem && item.name.starts_with('/') &&
         std::ranges::count(kKinds, item.kind) != 0;
}

bool HasFiles(const Mount& mount) {
  constexpr std::string_view kWithout[] = {"proc",   "sysfs",  "cgroup", "cgroup2",
                                           "devpts", "mqueue", "tracefs"};
  return std::ranges::count(kWithout, mount.type) == 0;
}

// A mount of the whole comes before those of parts, as when inventories name a file.
std::optional<std::string> NameOnMachine(const std::vector<Mount>& of_machine, const Mount& mount) {
  const Mount* widest = nullptr;
  for (const Mount& outer : of_machine) {
    if (outer.device == mount.device && PathBelow(outer.root, mount.root) &&
        (widest == nullptr || outer.root.size() < widest->root.size()))
      widest = &outer;
  }
  if (widest == nullptr) return std::nullopt;
  return JoinBelow(widest->point, PathBelow(widest->root, mount.root).value_or(""));
}

// While its runtime sets it up, a container still has the machine's root.
bool HasOwnRoot(const std::vector<Mount>& of_machine, const std::vector<Mount>& mounts) {
  const auto root = std::ranges::find(mounts, "/", &Mount::point);
  return root != mounts.end() && NameOnMachine(of_machine, *root) != "/";
}

}  // namespace

void ContainerFiles::AddTo(Inventory* inventory, const std::vector<std::string>& cgroups) {
  ForgetThoseGone(cgroups);
  std::optional<CgroupTree> tree;
  std::vector<Mount> of_machine;
  for (const std::string& cgroup : cgroups) {
    if (containers_.contains(cgroup) || ContainerPath::Parse(cgroup).container != cgroup) continue;
    if (!tree) {
      Result<CgroupTree> found = CgroupTree::Find(proc_);
      if (!found.ok()) break;
      tree = *std::move(found);
      of_machine = ParseMounts(proc_.Read("/proc/1/mountinfo"));
    }
    const std::vector<int32_t> threads = tree->ListThreads(cgroup);
    if (threads.empty()) continue;
    const std::vector<Mount> mounts = ParseMounts(proc_.ReadTaskFile(threads.front(), "mountinfo"));
    if (HasOwnRoot(of_machine, mounts)) Learn(cgroup, of_machine, mounts);
  }
  if (views_.empty()) return;
  for (auto& [key, item] : inventory->items) {
    if (HasPath(item)) Place(&item);
  }
}

// Each stays for one more inventory, which may be the one that explains its kill.
void ContainerFiles::ForgetThoseGone(const std::vector<std::string>& cgroups) {
  std::erase_if(containers_, [](const auto& entry) { return entry.second.has_gone; });
  std::erase_if(
      views_, [this](const auto& entry) { return !containers_.contains(entry.second.container); });
  for (auto& [cgroup, container] : containers_)
    container.has_gone = std::ranges::find(cgroups, cgroup) == cgroups.end();
}

void ContainerFiles::Learn(const std::string& container, const std::vector<Mount>& of_machine,
                           const std::vector<Mount>& mounts) {
  std::vector<std::string>& points = containers_[container].mount_points;
  for (const Mount& mount : mounts) {
    if (!HasFiles(mount)) continue;
    points.push_back(mount.point);
    if (mount.type == "overlay" && mount.point == "/" && mount.root == "/") {
      for (const std::string& layer : ListLayers(mount))
        views_.emplace(ResolveLayer(layer), View{container, "/", /*is_own=*/true});
    } else if (const std::optional<std::string> outer = NameOnMachine(of_machine, mount)) {
      views_.emplace(*outer, View{container, mount.point, /*is_own=*/mount.point == "/"});
    } else if (mount.type == "tmpfs" && mount.root == "/") {
      views_.emplace(mount.point, View{container, mount.point, /*is_own=*/true, mount.device});
    }
  }
}

// Docker and Podman keep their options short with links, such as l/ABC to ../ID/diff.
std::string ContainerFiles::ResolveLayer(const std::string& layer) const {
  const std::filesystem::path directory = std::filesystem::path(layer).parent_path();
  if (directory.filename() != "l") return layer;
  const std::string target = ReadLink(proc_.PathOf("/proc/1/root") + layer);
  return target.empty() ? layer : (directory / target).lexically_normal().string();
}

bool ContainerFiles::IsCovered(const View& view, const std::string& inner_path) const {
  return std::ranges::any_of(
      containers_.at(view.container).mount_points, [&](const std::string& point) {
        return point.size() > view.inner_path.size() && PathBelow(point, inner_path);
      });
}

// To see a file is not to own it: a node's agents mount all of the machine.
void ContainerFiles::Place(InventoryItem* item) const {
  enum Claim { kNone, kOwnMount, kChargedToPod, kHeld, kCharged };
  std::string holders_cgroup;
  if (!item->holders.empty()) holders_cgroup = ReadCgroupOfTask(proc_, item->holders.front());
  const auto claim_of = [&](const View& view) {
    if (view.device != 0 && view.device != item->device) return kNone;
    if (IsWithinCgroup(item->cgroup, view.container)) return kCharged;
    if (IsWithinCgroup(holders_cgroup, view.container)) return kHeld;
    // A container's charges go to its pod when it is removed.
    if (!item->cgroup.empty() && item->cgroup == ContainerPath::Parse(view.container).pod)
      return kChargedToPod;
    return view.is_own ? kOwnMount : kNone;
  };

  Claim best = kNone;
  bool is_disputed = false;
  // From the file outwards, so the nearest of one container's mounts wins.
  for (std::string_view outer = item->name; !outer.empty();
       outer = outer.substr(0, outer.rfind('/'))) {
    for (auto [next, end] = views_.equal_range(outer); next != end; ++next) {
      const View& view = next->second;
      const Claim claim = claim_of(view);
      const std::string inner_path = JoinBelow(view.inner_path, item->name.substr(outer.size()));
      if (claim == kNone || claim < best || IsCovered(view, inner_path)) continue;
      if (claim == best) {
        is_disputed |= view.container != item->container;
        continue;
      }
      best = claim;
      is_disputed = false;
      item->container = view.container;
      item->path_in_container = inner_path;
    }
  }
  if (is_disputed) item->container.clear();
}

}  // namespace tracerd
