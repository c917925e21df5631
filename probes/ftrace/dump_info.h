#ifndef TRACERD_PROBES_FTRACE_DUMP_INFO_H_
#define TRACERD_PROBES_FTRACE_DUMP_INFO_H_

#include <memory>

#include "probes/data_source.h"

namespace tracerd {

class RingHub;

// Makes a recording a replay: it describes the dump's kernel, and lets nothing be dropped.
std::unique_ptr<DataSource> MakeDumpInfo(const SourceContext& context, RingHub* hub);

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_DUMP_INFO_H_
