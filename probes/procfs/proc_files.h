// Reading /proc. A task can end at any moment, so a file that cannot be read is simply empty.

#ifndef TRACERD_PROBES_PROCFS_PROC_FILES_H_
#define TRACERD_PROBES_PROCFS_PROC_FILES_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/strings.h"

namespace tracerd {

std::vector<int32_t> ListProcesses();
std::vector<int32_t> ListThreads(int32_t pid);
std::vector<int32_t> ListThreadsOfTree(int32_t pid, bool with_descendants);

std::string ReadTaskFile(int32_t tid, std::string_view name);

// What follows "KEY:" on its line, trimmed.
std::string_view ValueOf(std::string_view text, std::string_view key);
// Zero if `text` starts with no number.
int64_t LeadingNumber(std::string_view text);

// A column of a stat file, numbered as in proc(5), as nanoseconds.
uint64_t StatTime(std::string_view stat, size_t column);
uint64_t TicksToNanos(uint64_t ticks);

// False in a PID namespace, where /proc and the kernel's events number tasks differently.
bool ProcHasKernelIds();

}  // namespace tracerd

#endif  // TRACERD_PROBES_PROCFS_PROC_FILES_H_
