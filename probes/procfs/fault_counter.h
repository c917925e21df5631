// Counts the page faults of one process and of all that descend from it, the ended ones too.
//
// Each copy of a page that was inherited at a fork takes a fault. The machine's count bounds those
// copies too, but any busy neighbour makes that bound useless.

#ifndef TRACERD_PROBES_PROCFS_FAULT_COUNTER_H_
#define TRACERD_PROBES_PROCFS_FAULT_COUNTER_H_

#include <cstdint>
#include <optional>

#include "base/unique_fd.h"

namespace tracerd {

class FaultCounter {
 public:
  // For a process that has no threads or children yet. It may block for some milliseconds.
  explicit FaultCounter(int32_t pid);

  // Empty if the kernel has refused.
  std::optional<uint64_t> Read() const;

 private:
  UniqueFd event_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_PROCFS_FAULT_COUNTER_H_
