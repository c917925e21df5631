#ifndef TRACERD_PROBES_UNWINDER_ALLOCATOR_FUNCTIONS_H_
#define TRACERD_PROBES_UNWINDER_ALLOCATOR_FUNCTIONS_H_

#include <optional>

#include "elf/code_file.h"
#include "protos/unwinder.pb.h"

namespace tracerd {

// Whether it has jemalloc, tcmalloc or mimalloc.
bool HasOtherAllocator(CodeFile* file);

// Where its probes go, or why they cannot. Empty unless the file has an allocator.
std::optional<unwinder::Reply::Allocator> FindAllocator(CodeFile* file);

}  // namespace tracerd

#endif  // TRACERD_PROBES_UNWINDER_ALLOCATOR_FUNCTIONS_H_
