// The kernel's names for the values of MeminfoCounters and VmstatCounters.

#ifndef TRACERD_PROTOS_COUNTER_NAMES_H_
#define TRACERD_PROTOS_COUNTER_NAMES_H_

#include <string>
#include <vector>

namespace tracerd {

// Indexed by enum value. A value without a name has an empty string.
std::vector<std::string> MeminfoNames();
std::vector<std::string> VmstatNames();

}  // namespace tracerd

#endif  // TRACERD_PROTOS_COUNTER_NAMES_H_
