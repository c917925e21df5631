// Puts the heap's BPF programs on allocators' functions. These calls wait for the kernel.

#ifndef TRACERD_PROBES_STACKS_HEAP_PROBES_H_
#define TRACERD_PROBES_STACKS_HEAP_PROBES_H_

#include <cstdint>
#include <vector>

#include "probes/bpf/bpf_object.h"
#include "protos/unwinder.pb.h"

namespace tracerd {

// What was attached before a failure is in `links` too.
Status AttachHeapProbes(const std::vector<unwinder::Reply::AllocatorFunction>& functions,
                        const BpfObject& program, int32_t pid, std::vector<BpfLink>* links);
void DetachHeapProbes(std::vector<BpfLink> links);

// In nanoseconds. It differs tenfold between machines, so it is tried on this process's own malloc
// and free. Their probes are left in `links`.
Result<uint64_t> MeasureHeapProbe(const BpfObject& program, std::vector<BpfLink>* links);

}  // namespace tracerd

#endif  // TRACERD_PROBES_STACKS_HEAP_PROBES_H_
