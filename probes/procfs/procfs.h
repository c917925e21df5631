// Reading /proc. A task can end at any moment, so a file that cannot be read is simply empty.

#ifndef TRACERD_PROBES_PROCFS_PROCFS_H_
#define TRACERD_PROBES_PROCFS_PROCFS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/strings.h"

namespace tracerd {

// A value that any thread may copy and use. Reading a task's `cmdline`, `maps` or `smaps_rollup`
// waits for that task's address space, for as long as it takes, and a walk over all tasks is slow.
// Both belong on a Worker.
class Procfs {
 public:
  Procfs() = default;
  // For a directory with a `proc` and a `sys` of its own.
  explicit Procfs(std::string root) : root_(std::move(root)) {}

  // `path` starts with /proc or /sys.
  std::string PathOf(std::string_view path) const { return root_ + std::string(path); }
  std::string Read(std::string_view path) const;
  std::string ReadTaskFile(int32_t tid, std::string_view name) const;
  std::string BootId() const { return std::string(Trim(Read("/proc/sys/kernel/random/boot_id"))); }

  bool HasTask(int32_t tid) const;
  std::vector<int32_t> ListProcesses() const;
  std::vector<int32_t> ListThreads(int32_t pid) const;
  std::vector<int32_t> ListThreadsOfTree(int32_t pid, bool with_descendants) const;

  // False in a PID namespace, where /proc and the kernel's events number tasks differently.
  bool HasKernelIds() const;

 private:
  std::string root_;
};

// What follows "KEY:" on its line, trimmed.
std::string_view ValueOf(std::string_view text, std::string_view key);
// Zero if `text` starts with no number.
int64_t LeadingNumber(std::string_view text);

// A column of a stat file, numbered as in proc(5), as nanoseconds.
uint64_t StatTime(std::string_view stat, size_t column);
uint64_t TicksToNanos(uint64_t ticks);

}  // namespace tracerd

#endif  // TRACERD_PROBES_PROCFS_PROCFS_H_
