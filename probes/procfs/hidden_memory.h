#ifndef TRACERD_PROBES_PROCFS_HIDDEN_MEMORY_H_
#define TRACERD_PROBES_PROCFS_HIDDEN_MEMORY_H_

#include <cstdint>
#include <optional>

#include "probes/procfs/procfs.h"
#include "protos/wire_writer.h"

namespace tracerd {

// Reads the memory that is in no line of meminfo, and returns the fields of a HiddenMemory.
// It does not block.
WireWriter ReadHiddenMemory(const Procfs& proc, std::optional<int64_t> ring_size);

// The free pages on the CPUs' own lists, in bytes. Empty if they may not be read.
std::optional<int64_t> MeasurePerCpuFree(const Procfs& proc);

}  // namespace tracerd

#endif  // TRACERD_PROBES_PROCFS_HIDDEN_MEMORY_H_
