#include "probes/bpf/size_programs.h"

#include <bpf/libbpf.h>

#include <algorithm>

#include "protos/field_numbers.h"

namespace tracerd {

uint32_t CountPossibleCpus() { return std::max(libbpf_num_possible_cpus(), 1); }

void ReviewLull(const SourceContext& context, BpfObject* program, bool is_quiet) {
  context.lull->Review(is_quiet && context.settings.AllowsLulls());
  // The next message then ends the lull without delay.
  if (context.lull->is_on()) program->WakeAfter(1);
}

void CountLostMessages(const SourceContext& context, BpfObject* program) {
  if (const uint64_t lost = program->TakeLosses(); lost != 0)
    context.sink->losses()[{fields::Loss::Cause::kKernelOverrun, 0}].events += lost;
}

}  // namespace tracerd
