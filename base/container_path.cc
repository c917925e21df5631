#include "base/container_path.h"

#include <algorithm>
#include <utility>

#include "base/strings.h"

namespace tracerd {
namespace {

bool IsHex(std::string_view text) {
  return text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::string_view WithoutSuffix(std::string_view text, std::string_view suffix) {
  return text.ends_with(suffix) ? text.substr(0, text.size() - suffix.size()) : text;
}

// From "podUID", or "kubepods-burstable-podUID.slice". Empty for anything else.
std::string_view FindPodUid(std::string_view name) {
  constexpr size_t kLeastUidSize = 32;
  name = WithoutSuffix(name, ".slice");
  const size_t at = name.starts_with("pod") ? 0 : name.rfind("-pod");
  if (at == std::string_view::npos) return {};
  const std::string_view uid = name.substr(at + (at == 0 ? 3 : 4));
  return uid.size() >= kLeastUidSize && IsHex(uid.substr(0, kShortPodUidSize)) ? uid : "";
}

ContainerRuntime FindRuntime(std::string_view prefix) {
  using enum ContainerRuntime;
  constexpr std::pair<std::string_view, ContainerRuntime> kPrefixes[] = {
      {"docker", kDocker},        {"libpod", kPodman},
      {"libpod_parent", kPodman}, {"cri-containerd", kContainerd},
      {"nerdctl", kContainerd},   {"crio", kCrio}};
  for (const auto& [known, runtime] : kPrefixes) {
    if (known == prefix) return runtime;
  }
  return kUnknown;
}

}  // namespace

ContainerPath ContainerPath::Parse(std::string_view cgroup_path) {
  constexpr size_t kIdSize = 64;
  ContainerPath found;
  std::string_view parent;
  for (const std::string_view name : Split(cgroup_path, "/")) {
    const std::string_view so_far(cgroup_path.begin(), name.end());
    const std::string_view stem = WithoutSuffix(name, ".scope");
    const size_t dash = stem.rfind('-');
    const std::string_view id = stem.substr(dash + 1);
    const std::string_view prefix = dash == std::string_view::npos ? parent : stem.substr(0, dash);
    // conmon is a monitor beside the container.
    if (id.size() == kIdSize && IsHex(id) && !prefix.ends_with("conmon")) {
      found.container = so_far;
      found.id = id;
      found.runtime = FindRuntime(prefix);
      break;
    }
    if (const std::string_view uid = FindPodUid(name); !uid.empty()) {
      found.pod = so_far;
      found.pod_uid = uid;
    }
    parent = name;
  }
  return found;
}

bool ContainerPath::HasId(std::string_view wanted) const {
  std::string last_word(wanted.substr(wanted.rfind(' ') + 1));
  if (!container.empty())
    return last_word.size() >= kShortContainerIdSize && id.starts_with(last_word);
  if (pod_uid.find('_') != std::string_view::npos) std::ranges::replace(last_word, '-', '_');
  return last_word.size() >= kShortPodUidSize && pod_uid.starts_with(last_word);
}

bool CgroupGoesBy(std::string_view path, std::string_view name, const std::string& wanted) {
  if (!name.empty() && (name == wanted || name.ends_with(" " + wanted))) return true;
  const ContainerPath parts = ContainerPath::Parse(path);
  return parts.innermost() == path && parts.HasId(wanted);
}

std::optional<std::string> FindCommonPod(const std::vector<std::string>& cgroups) {
  if (cgroups.empty()) return std::nullopt;
  const std::string_view pod = ContainerPath::Parse(cgroups.front()).pod;
  const auto is_in_it = [pod](const std::string& each) {
    return ContainerPath::Parse(each).pod == pod;
  };
  if (pod.empty() || !std::ranges::all_of(cgroups, is_in_it)) return std::nullopt;
  return std::string(pod);
}

}  // namespace tracerd
