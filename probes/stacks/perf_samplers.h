// The data source linux.perf: samples of tracepoints and counters, with call stacks.

#ifndef TRACERD_PROBES_STACKS_PERF_SAMPLERS_H_
#define TRACERD_PROBES_STACKS_PERF_SAMPLERS_H_

#include <memory>

#include "probes/data_source.h"

namespace tracerd {

class FtraceSource;
class StackSource;
class TaskNames;

std::unique_ptr<DataSource> MakePerfSamplers(const SourceContext& context, FtraceSource* kernel,
                                             TaskNames* names, StackSource* stacks);

}  // namespace tracerd

#endif  // TRACERD_PROBES_STACKS_PERF_SAMPLERS_H_
