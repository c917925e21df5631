// Who holds the machine's pages, from a sample.
//
// The kernel passes on the allocation of only those pages whose frame number is a multiple of N,
// and the feed finds out when they are released. What has been allocated and not released is still
// held, and each such page stands for N.
//
// Those events never reach the trace. Four times a second, the owners whose share has changed do.
// Each owner is a baseline too, so a file that begins later still has it.

#ifndef TRACERD_PROBES_MEMORY_PAGE_SAMPLER_H_
#define TRACERD_PROBES_MEMORY_PAGE_SAMPLER_H_

#include <memory>

#include "probes/data_source.h"

namespace tracerd {

class FtraceSource;
class RingHub;
class StackSource;
class TaskNames;

std::unique_ptr<DataSource> MakePageSampler(const SourceContext& context, RingHub* hub,
                                            FtraceSource* kernel, TaskNames* names,
                                            StackSource* stacks);

}  // namespace tracerd

#endif  // TRACERD_PROBES_MEMORY_PAGE_SAMPLER_H_
