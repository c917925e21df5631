#ifndef TRACERD_BASE_MEMORY_PROTECTION_H_
#define TRACERD_BASE_MEMORY_PROTECTION_H_

#include "base/status.h"

namespace tracerd {

// Keeps this process at work while the machine runs out of memory: the OOM killer passes it over,
// and the code that it has run stays in memory. Children made after this are passed over too.
// It fails if the OOM killer may still choose it.
Status ProtectFromMemoryPressure();

}  // namespace tracerd

#endif  // TRACERD_BASE_MEMORY_PROTECTION_H_
