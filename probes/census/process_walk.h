// One look at each process and its descriptors, for all that an inventory wants to know of them.

#ifndef TRACERD_PROBES_CENSUS_PROCESS_WALK_H_
#define TRACERD_PROBES_CENSUS_PROCESS_WALK_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "probes/procfs/procfs.h"

namespace tracerd {

struct OpenDescriptor {
  std::string number;
  // Such as "/var/log/messages" or "socket:[1234]".
  std::string target;
};

struct WalkedProcess {
  // Of a line of `status`. Zero if it has none.
  int64_t Number(std::string_view key) const { return LeadingNumber(ValueOf(status, key)); }
  // Kernel threads and zombies have none.
  bool has_memory() const { return !ValueOf(status, "VmRSS").empty(); }
  std::string ReadInfo(const OpenDescriptor& descriptor) const;

  int32_t pid = 0;
  // In /proc.
  std::string directory;
  std::string status;
  // Empty if it may not be looked into.
  std::vector<OpenDescriptor> descriptors;
};

// In the order of their IDs. Returns false if the boot clock reached `deadline` first.
bool WalkProcesses(const Procfs& proc, uint64_t deadline,
                   const std::function<void(const WalkedProcess&)>& on_process);

}  // namespace tracerd

#endif  // TRACERD_PROBES_CENSUS_PROCESS_WALK_H_
