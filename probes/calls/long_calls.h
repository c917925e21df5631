// For the category `stalls`: adds the events tracerd/long_call, tracerd/found_asleep and
// tracerd/exchange, which tell what threads waited in, and tracerd/cpu_quota.
// probes/bpf/long_calls.bpf.c has the idea.

#ifndef TRACERD_PROBES_CALLS_LONG_CALLS_H_
#define TRACERD_PROBES_CALLS_LONG_CALLS_H_

#include <memory>

#include "probes/data_source.h"

namespace tracerd {

class FtraceSource;

// It waits for the kernel.
Status TryLongCalls();

std::unique_ptr<DataSource> MakeLongCalls(const SourceContext& context, FtraceSource* kernel);

}  // namespace tracerd

#endif  // TRACERD_PROBES_CALLS_LONG_CALLS_H_
