#ifndef TRACERD_PROBES_CENSUS_TMPFS_WALK_H_
#define TRACERD_PROBES_CENSUS_TMPFS_WALK_H_

#include <cstdint>

#include "base/status.h"
#include "probes/census/inventory.h"
#include "probes/census/tmpfs_mounts.h"

namespace tracerd {

struct WalkOutcome {
  // The deadline came first. What it had not seen by then is listed as the mount's.
  bool is_late = false;
  // Why it left out a directory, if it did.
  Status omission;
};

// Adds the large files of the mount that is open as `top`, and enters no other. Small ones are
// summed up in the deepest directory in which they are large together. `deleted_size` is of its
// files that are deleted and listed already.
WalkOutcome AddTmpfsFiles(const TmpfsMount& mount, int top, uint64_t deleted_size,
                          uint64_t deadline, Inventory* inventory);

}  // namespace tracerd

#endif  // TRACERD_PROBES_CENSUS_TMPFS_WALK_H_
