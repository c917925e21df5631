// The names of system calls: syscalls.txt.

#ifndef TRACERD_PROTOS_SYSCALLS_H_
#define TRACERD_PROTOS_SYSCALLS_H_

#include <string>
#include <string_view>
#include <vector>

namespace tracerd {

// Indexed by number, without "sys_". `machine` is as `uname -m` prints it. Empty for a machine
// that the table lacks.
std::vector<std::string> SyscallNames(std::string_view machine);

}  // namespace tracerd

#endif  // TRACERD_PROTOS_SYSCALLS_H_
