// Puts the heap's BPF programs on allocators' functions. These calls wait for the kernel.

#ifndef TRACERD_PROBES_STACKS_HEAP_PROBES_H_
#define TRACERD_PROBES_STACKS_HEAP_PROBES_H_

#include <cstdint>
#include <vector>

#include "probes/bpf/bpf_object.h"
#include "protos/unwinder.pb.h"

namespace tracerd {

struct HeapProbe {
  BpfLink link;
  uint64_t offset = 0;
};

// What was attached before a failure is in `probes` too.
Status AttachHeapProbes(const unwinder::Reply::Allocator& allocator, const BpfObject& program,
                        int32_t pid, std::vector<HeapProbe>* probes);
// Those that `use` has seen hit go first.
void DetachHeapProbes(std::vector<HeapProbe> probes, const HeapProbeUse& use);

// In nanoseconds. It differs tenfold between machines, so it is tried in this process.
// Its probes are left in `probes`.
Result<uint64_t> MeasureHeapProbe(const BpfObject& program, std::vector<HeapProbe>* probes);

}  // namespace tracerd

#endif  // TRACERD_PROBES_STACKS_HEAP_PROBES_H_
