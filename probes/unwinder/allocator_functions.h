#ifndef TRACERD_PROBES_UNWINDER_ALLOCATOR_FUNCTIONS_H_
#define TRACERD_PROBES_UNWINDER_ALLOCATOR_FUNCTIONS_H_

#include <cstdint>
#include <map>

#include "elf/code_file.h"
#include "probes/bpf/messages.h"

namespace tracerd {

// Whether it has jemalloc, tcmalloc or mimalloc.
bool HasOtherAllocator(CodeFile* file);

// The functions to probe, by their offset in the file. Empty unless it has an allocator.
std::map<uint64_t, HeapCall> FindAllocatorFunctions(CodeFile* file);

}  // namespace tracerd

#endif  // TRACERD_PROBES_UNWINDER_ALLOCATOR_FUNCTIONS_H_
