// Gives the files of an inventory the paths by which their containers know them.
//
// A file is listed as init reaches it, such as /var/lib/kubelet/pods/UID/volumes/…/cache/a. That
// name stays, since it is the file's alone: many containers have a /cache/a. A container's mounts
// tell which of the machine's directories it sees, and where. They are read once.

#ifndef TRACERD_PROBES_CENSUS_CONTAINER_FILES_H_
#define TRACERD_PROBES_CENSUS_CONTAINER_FILES_H_

#include <map>
#include <string>
#include <vector>

#include "probes/census/inventory.h"
#include "probes/procfs/mounts.h"

namespace tracerd {

// It can block, so it belongs on a Worker.
class ContainerFiles {
 public:
  explicit ContainerFiles(Procfs proc) : proc_(std::move(proc)) {}

  // `cgroups` are all that there are now.
  void AddTo(Inventory* inventory, const std::vector<std::string>& cgroups);

 private:
  // A directory or a file that a container sees.
  struct View {
    std::string container;
    std::string inner_path;
    // It is a layer of its image, or a tmpfs that only it has. The others are volumes.
    bool is_own = false;
    // For such a tmpfs, whose name does not tell it from another.
    uint64_t device = 0;
  };
  struct Container {
    std::vector<std::string> mount_points;
    bool has_gone = false;
  };

  void ForgetThoseGone(const std::vector<std::string>& cgroups);
  void Learn(const std::string& container, const std::vector<Mount>& of_machine,
             const std::vector<Mount>& mounts);
  std::string ResolveLayer(const std::string& layer) const;
  bool IsCovered(const View& view, const std::string& inner_path) const;
  void Place(InventoryItem* item) const;

  const Procfs proc_;
  // By cgroup.
  std::map<std::string, Container> containers_;
  // By the name that inventories have for it.
  std::multimap<std::string, View, std::less<>> views_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_CENSUS_CONTAINER_FILES_H_
