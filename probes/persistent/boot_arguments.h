#ifndef TRACERD_PROBES_PERSISTENT_BOOT_ARGUMENTS_H_
#define TRACERD_PROBES_PERSISTENT_BOOT_ARGUMENTS_H_

#include <string>
#include <string_view>

#include "probes/procfs/procfs.h"

namespace tracerd {

// Says that this boot has no such boot-mapped instance, and which arguments would give it one.
std::string ExplainMissingRing(const Procfs& proc, std::string_view instance);

}  // namespace tracerd

#endif  // TRACERD_PROBES_PERSISTENT_BOOT_ARGUMENTS_H_
