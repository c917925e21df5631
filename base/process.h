// Child processes.

#ifndef TRACERD_BASE_PROCESS_H_
#define TRACERD_BASE_PROCESS_H_

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/status.h"
#include "base/unique_fd.h"

namespace tracerd {

// Runs `program` or arguments[0], found on PATH, with default signal handling. Each pair in
// `descriptors` is one of ours and the number that the child gets it under.
Result<pid_t> Spawn(const std::vector<std::string>& arguments,
                    const std::vector<std::pair<int, int>>& descriptors = {},
                    const char* program = nullptr);

// The same, as the leader of a new process group, so that all that it starts can be ended with it.
Result<pid_t> SpawnGroup(const std::vector<std::string>& arguments,
                         const std::vector<std::pair<int, int>>& descriptors);

// A file with that content and no name, open at its start: for a child's input or output.
Result<UniqueFd> MakeFileInMemory(std::string_view content);

// Returns the wait status.
int WaitFor(pid_t child);

// The same, but a child that takes longer is killed, and then there is no status. One that is stuck
// in the kernel and cannot die is left behind.
std::optional<int> WaitOrKill(pid_t child, uint64_t timeout_ms);

// As a shell's $? gives it: 128 and the number for a signal.
int ShellStatusOf(int wait_status);

// "exited with status 3", "was killed by signal 9".
std::string DescribeExit(int wait_status);

}  // namespace tracerd

#endif  // TRACERD_BASE_PROCESS_H_
