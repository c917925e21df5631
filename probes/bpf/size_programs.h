// What the two sources of processes' sizes, `rss_steps` and `last_sizes`, do alike.

#ifndef TRACERD_PROBES_BPF_SIZE_PROGRAMS_H_
#define TRACERD_PROBES_BPF_SIZE_PROGRAMS_H_

#include <cstdint>

#include "probes/bpf/bpf_object.h"
#include "probes/data_source.h"

namespace tracerd {

// At least one.
uint32_t CountPossibleCpus();

// Call it after each reading of the program's ring, which `is_quiet` if it had no message.
void ReviewLull(const SourceContext& context, BpfObject* program, bool is_quiet);
void CountLostMessages(const SourceContext& context, BpfObject* program);

}  // namespace tracerd

#endif  // TRACERD_PROBES_BPF_SIZE_PROGRAMS_H_
