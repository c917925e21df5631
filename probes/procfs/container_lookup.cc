#include "probes/procfs/container_lookup.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>

#include "base/container_path.h"
#include "base/files.h"

namespace tracerd {
namespace {

using Json = nlohmann::ordered_json;
// By ID or UID.
using Names = std::map<std::string, std::string, std::less<>>;

// Kubernetes allows 63, 253 and 63 for the three parts.
constexpr size_t kLongestName = 512;
constexpr size_t kLargestJson = 8 << 20;

// In a container, only init's root has the node's files. But that takes CAP_SYS_PTRACE, and an
// absolute link on the way leads back out of it.
constexpr std::string_view kRoots[] = {"/proc/1/root", ""};

std::vector<std::string> ListOnNode(const Procfs& proc, const std::string& path) {
  for (const std::string_view root : kRoots) {
    auto names = ListDirectory(proc.PathOf(root) + path);
    if (names.ok()) return *std::move(names);
  }
  return {};
}

Json ReadJsonOnNode(const Procfs& proc, const std::string& path) {
  for (const std::string_view root : kRoots) {
    const Result<std::string> text = ReadFile(proc.PathOf(root) + path, kLargestJson);
    if (text.ok()) return Json::parse(*text, nullptr, /*allow_exceptions=*/false);
  }
  return {};
}

// Of a string, or of a list's first. Empty for anything else.
std::string TextIn(const Json& object, const char* key) {
  const auto member = object.find(key);
  if (member == object.end()) return "";
  const Json& value = member->is_array() && !member->empty() ? member->front() : *member;
  return value.is_string() ? value.get<std::string>() : "";
}

Names ListPods(const Procfs& proc) {
  Names pods;
  for (const std::string& directory : ListOnNode(proc, "/var/log/pods")) {
    const std::vector<std::string_view> parts = Split(directory, "_");
    if (parts.size() == 3) pods.emplace(parts[2], fmt::format("{}/{}", parts[0], parts[1]));
  }
  return pods;
}

// The kubelet cuts a file's name at 255 bytes, so these are by the starts of their IDs.
Names ListContainersOfPods(const Procfs& proc) {
  constexpr std::string_view kSuffix = ".log";
  constexpr size_t kLeastIdSize = 6;
  Names containers;
  for (const std::string& link : ListOnNode(proc, "/var/log/containers")) {
    const size_t dash = link.rfind('-');
    if (dash == std::string::npos || !link.ends_with(kSuffix)) continue;
    const std::string id = link.substr(dash + 1, link.size() - kSuffix.size() - dash - 1);
    const std::vector<std::string_view> parts = Split(std::string_view(link).substr(0, dash), "_");
    if (parts.size() == 3 && id.size() >= kLeastIdSize)
      containers.emplace(id, fmt::format("{}/{}/{}", parts[1], parts[0], parts[2]));
  }
  return containers;
}

Names ListContainersOfPodman(const Procfs& proc) {
  const std::string storage = "/var/lib/containers/storage";
  Names containers;
  for (const std::string& directory : ListOnNode(proc, storage)) {
    if (!directory.ends_with("-containers")) continue;
    // The second has those that were run with --rm.
    for (const char* const list : {"containers.json", "volatile-containers.json"}) {
      for (const Json& each :
           ReadJsonOnNode(proc, fmt::format("{}/{}/{}", storage, directory, list)))
        containers.emplace(TextIn(each, "id"), TextIn(each, "names"));
    }
  }
  return containers;
}

std::string ReadNameOfDocker(const Procfs& proc, std::string_view id) {
  std::string root = TextIn(ReadJsonOnNode(proc, "/etc/docker/daemon.json"), "data-root");
  if (root.empty()) root = "/var/lib/docker";
  const std::string name = TextIn(
      ReadJsonOnNode(proc, fmt::format("{}/containers/{}/config.v2.json", root, id)), "Name");
  return name.substr(name.starts_with('/') ? 1 : 0);
}

class Lookup {
 public:
  explicit Lookup(const Procfs& proc) : proc_(proc) {}

  std::string Name(const ContainerPath& path) {
    if (path.container.empty()) return NamePod(std::string(path.pod_uid));
    if (!path.pod.empty()) return NameContainerOfPod(path.id);
    if (path.runtime == ContainerRuntime::kDocker) return ReadNameOfDocker(proc_, path.id);
    if (path.runtime != ContainerRuntime::kPodman) return "";
    if (!of_podman_) of_podman_ = ListContainersOfPodman(proc_);
    return (*of_podman_)[std::string(path.id)];
  }

 private:
  std::string NamePod(std::string uid) {
    if (!pods_) pods_ = ListPods(proc_);
    std::ranges::replace(uid, '_', '-');
    return (*pods_)[uid];
  }

  std::string NameContainerOfPod(std::string_view id) {
    if (!of_pods_) of_pods_ = ListContainersOfPods(proc_);
    auto found = of_pods_->upper_bound(id);
    return found != of_pods_->begin() && id.starts_with((--found)->first) ? found->second : "";
  }

  const Procfs& proc_;
  std::optional<Names> pods_;
  std::optional<Names> of_pods_;
  std::optional<Names> of_podman_;
};

}  // namespace

bool MayHaveContainerName(std::string_view cgroup) {
  return !cgroup.empty() && ContainerPath::Parse(cgroup).innermost() == cgroup;
}

std::map<std::string, std::string> LookUpContainers(const Procfs& proc,
                                                    const std::vector<std::string>& cgroups) {
  Lookup lookup(proc);
  std::map<std::string, std::string> names;
  for (const std::string& cgroup : cgroups) {
    if (!MayHaveContainerName(cgroup)) continue;
    const std::string name = lookup.Name(ContainerPath::Parse(cgroup));
    if (!name.empty()) names[cgroup] = name.substr(0, kLongestName);
  }
  return names;
}

std::string FindCgroupOfContainer(const Procfs& proc, const CgroupTree& tree,
                                  const std::string& wanted) {
  std::vector<std::string> cgroups = {tree.top()};
  for (size_t i = 0; i < cgroups.size(); ++i) {
    const ContainerPath path = ContainerPath::Parse(cgroups[i]);
    if (path.HasId(wanted)) return cgroups[i];
    if (!path.container.empty()) continue;
    for (std::string& child : tree.ListChildren(cgroups[i])) cgroups.push_back(std::move(child));
  }
  // One that has just been replaced may linger, with nothing in it.
  for (const auto& [cgroup, name] : LookUpContainers(proc, cgroups)) {
    if (name == wanted && !tree.ListThreads(cgroup).empty()) return cgroup;
  }
  return "";
}

}  // namespace tracerd
