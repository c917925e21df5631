// For a recording that knows processes' sizes only from polls: adds them at each fork, kill and
// exit, with the kernel's high-water mark. They reach the trace as polls do.

#ifndef TRACERD_PROBES_BPF_LAST_SIZES_H_
#define TRACERD_PROBES_BPF_LAST_SIZES_H_

#include <memory>

#include "probes/data_source.h"

namespace tracerd {

class FtraceSource;
class TaskNames;
class Tracefs;

// It waits for the kernel.
Status TrySizesAtExits(const Tracefs& tracefs);

std::unique_ptr<DataSource> MakeLastSizes(const SourceContext& context, FtraceSource* kernel,
                                          TaskNames* names);

}  // namespace tracerd

#endif  // TRACERD_PROBES_BPF_LAST_SIZES_H_
