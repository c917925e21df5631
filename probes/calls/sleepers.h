// The threads that are asleep at this moment, and what each is in. Both functions are a worker's.

#ifndef TRACERD_PROBES_CALLS_SLEEPERS_H_
#define TRACERD_PROBES_CALLS_SLEEPERS_H_

#include <vector>

#include "probes/bpf/bpf_object.h"
#include "probes/procfs/procfs.h"

namespace tracerd {

struct Sleepers {
  std::vector<CallMessage> described;
  // Only the words around their futexes tell whether these are idle.
  std::vector<CallMessage> maybe_on_locks;
};

Result<Sleepers> FindSleepers(const BpfObject& program);

// It waits for the threads' address spaces, which a hung program may never let go of. While
// memory has run out it reads nothing, and the threads pass for idle.
std::vector<CallMessage> DescribeFutexes(const Procfs& proc, std::vector<CallMessage> sleepers);

}  // namespace tracerd

#endif  // TRACERD_PROBES_CALLS_SLEEPERS_H_
