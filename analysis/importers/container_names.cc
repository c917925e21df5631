#include "analysis/importers/container_names.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/strings.h"

namespace tracerd {
namespace {

// As the runtimes' own tools shorten them.
constexpr size_t kShortIdSize = 12;
constexpr size_t kShortPodSize = 8;

struct Runtime {
  std::string_view prefix;
  std::string_view name;
};

// With systemd as their driver, a container is PREFIX-ID.scope. Without, it is ID in a directory.
constexpr Runtime kRuntimes[] = {{"docker", "docker"},        {"libpod", "podman"},
                                 {"libpod_parent", "podman"}, {"cri-containerd", "containerd"},
                                 {"nerdctl", "containerd"},   {"crio", "cri-o"}};

bool IsHex(std::string_view text) {
  return text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::string_view WithoutSuffix(std::string_view text, std::string_view suffix) {
  return text.ends_with(suffix) ? text.substr(0, text.size() - suffix.size()) : text;
}

// systemd writes a "-" within a name as \x2d.
std::string Unescape(std::string_view unit) {
  std::string plain;
  for (size_t i = 0; i < unit.size(); ++i) {
    const auto code = unit.substr(i).starts_with("\\x")
                          ? ParseNumber<uint8_t>(unit.substr(i + 2, 2), 16)
                          : std::nullopt;
    plain += code ? static_cast<char>(*code) : unit[i];
    if (code) i += 3;
  }
  return plain;
}

// "podUID", or "kubepods-burstable-podUID.slice". Empty for anything else.
std::string_view PodOf(std::string_view name) {
  constexpr size_t kLeastUidSize = 32;
  name = WithoutSuffix(name, ".slice");
  const size_t at = name.starts_with("pod") ? 0 : name.rfind("-pod");
  if (at == std::string_view::npos) return {};
  const std::string_view uid = name.substr(at + (at == 0 ? 3 : 4));
  const std::string_view start = uid.substr(0, kShortPodSize);
  return uid.size() >= kLeastUidSize && IsHex(start) ? start : std::string_view();
}

// "RUNTIME ID". Empty if it is no container's directory.
std::string ContainerOf(std::string_view name, std::string_view parent, bool is_in_pod) {
  constexpr size_t kIdSize = 64;
  name = WithoutSuffix(name, ".scope");
  const size_t dash = name.rfind('-');
  const std::string_view id = name.substr(dash + 1);
  if (id.size() != kIdSize || !IsHex(id)) return {};
  const std::string_view prefix = dash == std::string_view::npos ? parent : name.substr(0, dash);
  // A monitor beside the container.
  if (prefix.ends_with("conmon")) return {};
  const auto* const runtime = std::ranges::find(kRuntimes, prefix, &Runtime::prefix);
  const bool names_runtime = runtime != std::end(kRuntimes) && !is_in_pod;
  return fmt::format("{} {}", names_runtime ? runtime->name : "container",
                     id.substr(0, kShortIdSize));
}

// Those of LXC and of systemd-machined go by their names.
std::string MachineOf(std::string_view name, std::string_view parent) {
  constexpr std::string_view kLxcPrefix = "lxc.payload.";
  constexpr std::string_view kMachinePrefix = "machine-";
  if (name.starts_with(kLxcPrefix)) return fmt::format("lxc {}", name.substr(kLxcPrefix.size()));
  if (parent == "lxc") return fmt::format("lxc {}", name);
  if (!name.starts_with(kMachinePrefix) || !name.ends_with(".scope")) return {};
  return "machine " + Unescape(WithoutSuffix(name, ".scope").substr(kMachinePrefix.size()));
}

}  // namespace

std::string NameContainer(std::string_view cgroup_path) {
  std::string found;
  std::string_view pod;
  std::string_view parent;
  for (const std::string_view name : Split(cgroup_path, "/")) {
    std::string container = ContainerOf(name, parent, !pod.empty());
    if (container.empty()) container = MachineOf(name, parent);
    // What is further down is the container's own business.
    if (!container.empty()) return pod.empty() ? container : found + ", " + container;
    if (!PodOf(name).empty()) {
      pod = PodOf(name);
      found = fmt::format("pod {}", pod);
    } else if (pod.empty() && (name.ends_with(".service") || name.ends_with(".scope"))) {
      found = Unescape(name);
    }
    parent = name;
  }
  return found;
}

}  // namespace tracerd
