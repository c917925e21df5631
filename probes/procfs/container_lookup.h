// Finds the names of pods and containers in the node's own files, and asks no server.
//
//   A pod             /var/log/pods/NAMESPACE_POD_UID
//   Its containers    /var/log/containers/POD_NAMESPACE_CONTAINER-ID.log
//   Docker            DATA_ROOT/containers/ID/config.v2.json
//   Podman, as root   /var/lib/containers/storage/DRIVER-containers/[volatile-]containers.json
//
// All of it reads files, so it belongs on a Worker.

#ifndef TRACERD_PROBES_PROCFS_CONTAINER_LOOKUP_H_
#define TRACERD_PROBES_PROCFS_CONTAINER_LOOKUP_H_

#include <map>
#include <string>
#include <vector>

#include "probes/procfs/cgroup_tree.h"

namespace tracerd {

// Whether it is a pod's or a container's own, and not one above or below.
bool MayHaveContainerName(std::string_view cgroup);

// By cgroup, for those that have one: "NAMESPACE/POD", "NAMESPACE/POD/CONTAINER" or "NAME". Each
// list is read once at most. The kubelet tells of a container only after it has started, and of a
// pod's sandbox never.
std::map<std::string, std::string> LookUpContainers(const Procfs& proc,
                                                    const std::vector<std::string>& cgroups);

// The cgroup of the pod or the container with that name or ID. Empty if there is none.
std::string FindCgroupOfContainer(const Procfs& proc, const CgroupTree& tree,
                                  const std::string& wanted);

}  // namespace tracerd

#endif  // TRACERD_PROBES_PROCFS_CONTAINER_LOOKUP_H_
