#include "probes/procfs/pid_namespace.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <optional>

#include "base/files.h"

namespace tracerd {
namespace {

// A task's numbers, from that in /proc's namespace down to that in its own.
std::vector<int64_t> NumbersIn(const std::string& status) {
  std::vector<int64_t> numbers;
  for (const std::string_view number : Split(ValueOf(status, "NSpid")))
    numbers.push_back(LeadingNumber(number));
  return numbers;
}

// How many levels a process's own namespace lies below the given one.
std::optional<size_t> DepthBelow(const Procfs& proc, int32_t pid, uint64_t pid_namespace) {
  UniqueFd level = OpenFile(proc.PathOfTaskFile(pid, "ns/pid"), O_RDONLY).value_or({});
  for (size_t depth = 0; level.valid(); ++depth) {
    if (struct stat info{}; fstat(level.get(), &info) == 0 && info.st_ino == pid_namespace)
      return depth;
    level.Reset(ioctl(level.get(), NS_GET_PARENT));
  }
  return std::nullopt;
}

}  // namespace

int32_t FindTaskOfNamespace(const Procfs& proc, uint64_t pid_namespace, int32_t id) {
  const uint64_t own = proc.OwnPidNamespace();
  if (pid_namespace == 0) pid_namespace = own;
  if (pid_namespace == own && NumbersIn(proc.Read("/proc/self/status")).size() <= 1) return id;

  for (const int32_t pid : proc.ListProcesses()) {
    const std::optional<size_t> depth = DepthBelow(proc, pid, pid_namespace);
    if (!depth) continue;
    for (const int32_t tid : proc.ListThreads(pid)) {
      const std::vector<int64_t> numbers = NumbersIn(proc.ReadTaskFile(tid, "status"));
      if (*depth < numbers.size() && numbers[numbers.size() - 1 - *depth] == id) return tid;
    }
  }
  return 0;
}

}  // namespace tracerd
