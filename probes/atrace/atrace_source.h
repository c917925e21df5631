#ifndef TRACERD_PROBES_ATRACE_ATRACE_SOURCE_H_
#define TRACERD_PROBES_ATRACE_ATRACE_SOURCE_H_

#include <memory>

#include "probes/data_source.h"

namespace tracerd {

class Atrace;
class FtraceSource;

// Keeps Android's app markers on while a recording names categories or apps.
std::unique_ptr<DataSource> MakeAtraceSource(const SourceContext& context, Atrace* atrace,
                                             FtraceSource* kernel);

}  // namespace tracerd

#endif  // TRACERD_PROBES_ATRACE_ATRACE_SOURCE_H_
