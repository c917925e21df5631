#ifndef TRACERD_ANALYSIS_IMPORTERS_CONTAINER_NAMES_H_
#define TRACERD_ANALYSIS_IMPORTERS_CONTAINER_NAMES_H_

#include <string>
#include <string_view>

namespace tracerd {

// What people call the thing that a cgroup belongs to: "nginx.service", "docker 3f2a9c1b7d4e" or
// "pod 0a1b2c3d, container 3f2a9c1b7d4e". Empty if its path does not tell. `pod_name`, if it is
// known, takes the place of "pod 0a1b2c3d".
std::string NameContainer(std::string_view cgroup_path, std::string_view pod_name = {});

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_IMPORTERS_CONTAINER_NAMES_H_
