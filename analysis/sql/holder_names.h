// What a holder is called, and what is said of it beside its size.

#ifndef TRACERD_ANALYSIS_SQL_HOLDER_NAMES_H_
#define TRACERD_ANALYSIS_SQL_HOLDER_NAMES_H_

#include <string>

#include "analysis/memory/holders/holders.h"

namespace tracerd {

// "postgres, 16 processes", "/dev/shm/upload (deleted)", "slab cache kmalloc-4k".
std::string NameOf(const TraceModel& trace, const Holder& holder);

// "heap", "cached, 40.0 MiB of it dirty. The kernel can drop the rest".
std::string DescribeHolder(const TraceModel& trace, const Holder& holder);

// A part of a program's memory: "heap", "the queues of 30 UDP sockets".
std::string DescribePart(const MemoryOwner& part);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_SQL_HOLDER_NAMES_H_
