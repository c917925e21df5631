#ifndef TRACERD_PROBES_PROCFS_HIDDEN_MEMORY_H_
#define TRACERD_PROBES_PROCFS_HIDDEN_MEMORY_H_

#include "probes/procfs/procfs.h"
#include "protos/wire_writer.h"

namespace tracerd {

// Reads the memory that is in no line of meminfo, and returns the fields of a HiddenMemory.
// `tracefs` is its mount point, or empty. It does not block.
WireWriter ReadHiddenMemory(const Procfs& proc, const std::string& tracefs);

}  // namespace tracerd

#endif  // TRACERD_PROBES_PROCFS_HIDDEN_MEMORY_H_
