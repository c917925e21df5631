#ifndef TRACERD_PROBES_FTRACE_KERNEL_TRIGGERS_H_
#define TRACERD_PROBES_FTRACE_KERNEL_TRIGGERS_H_

#include <memory>

#include "probes/data_source.h"

namespace tracerd {

// Fires the recording's triggers that wait for a kernel event.
std::unique_ptr<DataSource> MakeKernelTriggers(SourceContext* context);

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_KERNEL_TRIGGERS_H_
