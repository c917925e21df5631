// Reading /proc. A task can end at any moment, so a file that cannot be read is simply empty.

#ifndef TRACERD_PROBES_PROCFS_PROCFS_H_
#define TRACERD_PROBES_PROCFS_PROCFS_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/strings.h"

namespace tracerd {

// Its inode, which is the same on every kernel.
inline constexpr uint64_t kInitialPidNamespace = 4026531836;

// Translates between the IDs in a PID namespace's /proc and those in the kernel's events. Any
// thread may call it, and it may block. Zero stands for a task that it cannot tell. This one tells
// none.
class TaskIds {
 public:
  virtual ~TaskIds() = default;
  virtual int32_t ToKernel(int32_t /*proc_id*/) { return 0; }
  // It knows only the tasks that ToKernel has been asked about.
  virtual int32_t ToProc(int32_t /*kernel_id*/) { return 0; }
};

// A value that any thread may copy and use. Reading a task's `cmdline`, `maps` or `smaps_rollup`
// waits for that task's address space, for as long as it takes, and a walk over all tasks is slow.
// Both belong on a Worker.
class Procfs {
 public:
  Procfs() = default;
  // For a directory with a `proc` and a `sys` of its own.
  explicit Procfs(std::string root) : root_(std::move(root)) {}

  // The same /proc, with the kernel's IDs in all calls.
  Procfs Translated(std::shared_ptr<TaskIds> ids) const;
  // The same /proc, for a recording of the tasks that the kernel lists in that file.
  Procfs WithTracedTasksIn(std::string list_path) const;
  // Empty if all tasks are traced.
  const std::string& traced_list_path() const { return traced_list_path_; }
  // The threads that are on that list now.
  std::set<int64_t> ReadTracedList() const;
  // False if tasks outside its namespace can be alive and yet missing.
  bool sees_all_tasks() const { return ids_ == nullptr; }
  // For an ID that stands in a file's text.
  int32_t Translate(int64_t proc_id) const;
  // Call it before asking about tasks that only the kernel's events have told of.
  void LearnNewTasks() const;

  // `path` starts with /proc or /sys.
  std::string PathOf(std::string_view path) const { return root_ + std::string(path); }
  std::string Read(std::string_view path) const;
  std::string PathOfTaskFile(int32_t tid, std::string_view name) const;
  std::string ReadTaskFile(int32_t tid, std::string_view name) const;
  // A main thread that has exited has none, and then they are another thread's.
  std::string ReadMaps(int32_t pid) const;
  std::string BootId() const { return std::string(Trim(Read("/proc/sys/kernel/random/boot_id"))); }

  // What all its threads have used, in nanoseconds. It costs a fiftieth of reading a file. Empty if
  // this process's clocks do not know it by that ID.
  std::optional<uint64_t> CpuTimeOf(int32_t pid) const;
  bool HasTask(int32_t tid) const;
  std::vector<int32_t> ListProcesses() const;
  // Only those whose events are recorded.
  std::vector<int32_t> ListTracedProcesses() const;
  std::vector<int32_t> ListThreads(int32_t pid) const;
  std::vector<int32_t> ListThreadsOfTree(int32_t pid, bool with_descendants) const;

  // False for a PID namespace's /proc, which numbers tasks otherwise than the kernel's events do.
  bool HasKernelIds() const;
  // The inode of this process's. Zero if the kernel has none.
  uint64_t OwnPidNamespace() const;
  // False in a cgroup namespace, where /proc gives other paths than the kernel's events do.
  bool HasKernelCgroupPaths() const;

 private:
  std::string DirectoryOf(int32_t tid) const;
  std::vector<int32_t> ListTasks(const std::string& directory) const;

  std::string root_;
  std::shared_ptr<TaskIds> ids_;
  std::string traced_list_path_;
};

// What follows "KEY:" on its line, trimmed.
std::string_view ValueOf(std::string_view text, std::string_view key);
// The same for a line "KEY VALUE", as a number. Empty if there is none.
std::optional<int64_t> NumberAfter(std::string_view text, std::string_view key);
// Zero if `text` starts with no number.
int64_t LeadingNumber(std::string_view text);
// A line of /proc/meminfo, in bytes. Zero if there is none.
int64_t SizeIn(std::string_view meminfo, std::string_view line);

// A column of a stat file, numbered as in proc(5), as nanoseconds.
uint64_t StatTime(std::string_view stat, size_t column);
uint64_t TicksToNanos(uint64_t ticks);

}  // namespace tracerd

#endif  // TRACERD_PROBES_PROCFS_PROCFS_H_
