#ifndef TRACERD_ANALYSIS_STALLS_KERNEL_THREADS_H_
#define TRACERD_ANALYSIS_STALLS_KERNEL_THREADS_H_

#include <cstdint>

#include "analysis/model/trace_model.h"

namespace tracerd {

// Where a trace has no list of processes, as trace-cmd's and text have none, it goes by the name.
bool IsKernelThread(const TraceModel& trace, uint32_t utid);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_STALLS_KERNEL_THREADS_H_
