#include "analysis/importers/container_names.h"

#include <fmt/core.h>

#include "base/container_path.h"
#include "base/strings.h"

namespace tracerd {
namespace {

std::string_view NameOf(ContainerRuntime runtime) {
  constexpr std::string_view kNames[] = {"container", "docker", "podman", "containerd", "cri-o"};
  return kNames[static_cast<size_t>(runtime)];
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

// Those of LXC and of systemd-machined go by their names.
std::string MachineOf(std::string_view name, std::string_view parent) {
  constexpr std::string_view kLxcPrefix = "lxc.payload.";
  constexpr std::string_view kMachinePrefix = "machine-";
  constexpr std::string_view kScope = ".scope";
  if (name.starts_with(kLxcPrefix)) return fmt::format("lxc {}", name.substr(kLxcPrefix.size()));
  if (parent == "lxc") return fmt::format("lxc {}", name);
  if (!name.starts_with(kMachinePrefix) || !name.ends_with(kScope)) return {};
  name.remove_suffix(kScope.size());
  return "machine " + Unescape(name.substr(kMachinePrefix.size()));
}

}  // namespace

std::string NameContainer(std::string_view cgroup_path, std::string_view pod_name) {
  const ContainerPath path = ContainerPath::Parse(cgroup_path);
  const std::string_view above_container = cgroup_path.substr(
      0, path.innermost().empty() ? cgroup_path.size() : path.innermost().size());
  std::string unit;
  std::string_view parent;
  for (const std::string_view name : Split(above_container, "/")) {
    // What is further down is the machine's own business.
    if (std::string machine = MachineOf(name, parent); !machine.empty()) return machine;
    if (name.ends_with(".service") || name.ends_with(".scope")) unit = Unescape(name);
    parent = name;
  }
  if (path.innermost().empty()) return unit;
  if (path.pod.empty()) return fmt::format("{} {}", NameOf(path.runtime), path.short_id());
  const std::string pod =
      pod_name.empty() ? fmt::format("pod {}", path.short_pod_uid()) : std::string(pod_name);
  return path.container.empty() ? pod : fmt::format("{}, container {}", pod, path.short_id());
}

}  // namespace tracerd
