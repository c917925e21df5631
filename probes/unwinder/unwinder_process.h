#ifndef TRACERD_PROBES_UNWINDER_UNWINDER_PROCESS_H_
#define TRACERD_PROBES_UNWINDER_UNWINDER_PROCESS_H_

#include "base/status.h"

namespace tracerd {

// Answers requests until the probes have gone, or have long had none.
Status RunUnwinder();

}  // namespace tracerd

#endif  // TRACERD_PROBES_UNWINDER_UNWINDER_PROCESS_H_
