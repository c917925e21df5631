// What a cgroup's path tells of the pod and the container that it belongs to.
//
// With systemd as the runtime's driver, a path ends in
// kubepods-burstable-podUID.slice/PREFIX-ID.scope. With cgroupfs it is
// /kubepods/burstable/podUID/ID, or /docker/ID.

#ifndef TRACERD_BASE_CONTAINER_PATH_H_
#define TRACERD_BASE_CONTAINER_PATH_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tracerd {

// As the runtimes' own tools shorten an ID.
inline constexpr size_t kShortContainerIdSize = 12;
inline constexpr size_t kShortPodUidSize = 8;

enum class ContainerRuntime : uint8_t { kUnknown, kDocker, kPodman, kContainerd, kCrio };

// Its views are of the path, and are empty for what that lacks. What lies below the outermost
// container is that container's own business.
struct ContainerPath {
  static ContainerPath Parse(std::string_view cgroup_path);

  // The container's cgroup, or else the pod's.
  std::string_view innermost() const { return container.empty() ? pod : container; }
  std::string_view short_id() const { return id.substr(0, kShortContainerIdSize); }
  std::string_view short_pod_uid() const { return pod_uid.substr(0, kShortPodUidSize); }
  // Whether a user means the innermost by that ID or its start: "3f2a9c1b7d4e", "pod 0a1b2c3d".
  bool HasId(std::string_view wanted) const;

  // The paths of their own cgroups.
  std::string_view pod;
  std::string_view container;
  // systemd's has "_" for each "-".
  std::string_view pod_uid;
  std::string_view id;
  ContainerRuntime runtime = ContainerRuntime::kUnknown;
};

// Whether a user means that cgroup. `name` is its unit's or its container's, such as "lxc web",
// whose last word will do.
bool CgroupGoesBy(std::string_view path, std::string_view name, const std::string& wanted);

// A pod's container gets a new cgroup at each start. If `cgroups` are all in one pod, this is the
// pod's own.
std::optional<std::string> FindCommonPod(const std::vector<std::string>& cgroups);

}  // namespace tracerd

#endif  // TRACERD_BASE_CONTAINER_PATH_H_
