#ifndef TRACERD_PROBES_PROCFS_SYSTEM_COUNTERS_H_
#define TRACERD_PROBES_PROCFS_SYSTEM_COUNTERS_H_

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "probes/data_source.h"

namespace tracerd {

class FtraceSource;

// From a counter's name in the kernel to its enum value.
using CounterKeys = std::unordered_map<std::string, int>;

// These two return the fields of a SysStats. `field` is that of meminfo or of vmstat.
WireWriter EncodeNamedCounters(std::string_view text, const CounterKeys& keys, uint32_t field);
WireWriter EncodeProcStat(std::string_view text, const std::vector<int>& wanted);

// Polls /proc/meminfo, /proc/vmstat and /proc/stat.
std::unique_ptr<DataSource> MakeSystemCounters(const SourceContext& context, const Procfs& proc,
                                               FtraceSource* kernel);

}  // namespace tracerd

#endif  // TRACERD_PROBES_PROCFS_SYSTEM_COUNTERS_H_
