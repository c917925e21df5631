#ifndef TRACERD_PROBES_FTRACE_KERNEL_TRIGGERS_H_
#define TRACERD_PROBES_FTRACE_KERNEL_TRIGGERS_H_

#include <memory>

#include "probes/data_source.h"

namespace tracerd {

class FtraceSource;

// Fires the recording's triggers that wait for a kernel event.
std::unique_ptr<DataSource> MakeKernelTriggers(const SourceContext& context, FtraceSource* kernel);

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_KERNEL_TRIGGERS_H_
