#include "probes/procfs/task_facts.h"

#include <unistd.h>

#include <climits>

#include "base/clock.h"
#include "base/credentials/credentials.h"
#include "probes/procfs/cgroup_tree.h"

namespace tracerd {
namespace {

std::string ReadExecutableName(const Procfs& proc, int32_t pid) {
  // As after an upgrade of its package.
  constexpr std::string_view kDeleted = " (deleted)";
  char buffer[PATH_MAX];
  const ssize_t size = readlink(proc.PathOfTaskFile(pid, "exe").c_str(), buffer, sizeof buffer);
  std::string_view path(buffer, size < 0 ? 0 : size);
  if (path.ends_with(kDeleted)) path.remove_suffix(kDeleted.size());
  return std::string(path.substr(path.rfind('/') + 1));
}

bool IsFork(std::string_view stat) {
  constexpr int64_t kForkNoExec = 0x40;
  // The flags are the seventh column after the name, which can hold anything.
  constexpr size_t kFlags = 6;
  const std::vector<std::string_view> columns = Split(stat.substr(stat.rfind(')') + 1));
  return columns.size() > kFlags && (LeadingNumber(columns[kFlags]) & kForkNoExec) != 0;
}

}  // namespace

TaskFacts ReadTaskFacts(const Procfs& proc, int32_t tid, const WantedFacts& wanted) {
  constexpr size_t kMaxCommandLineSize = 4096;
  constexpr size_t kStartTimeColumn = 22;

  const std::string status = proc.ReadTaskFile(tid, "status");
  TaskFacts facts{.pid = proc.Translate(LeadingNumber(ValueOf(status, "Tgid")))};
  if (facts.pid == 0) return facts;
  // The status file escapes names, and this one only adds a newline.
  facts.name = proc.ReadTaskFile(tid, "comm");
  if (!facts.name.empty()) facts.name.pop_back();
  // A process that gives itself a title often puts the start of it here too.
  if (!wanted.credentials) facts.name = MaskCredentials(facts.name);
  if (facts.pid != tid) return facts;

  facts.parent = proc.Translate(LeadingNumber(ValueOf(status, "PPid")));
  facts.uid = LeadingNumber(ValueOf(status, "Uid"));
  // Before the command line, so that an `exec` in between never passes the old one off as new.
  const std::string stat = proc.ReadTaskFile(tid, "stat");
  facts.is_fork = IsFork(stat);
  // Each file that is opened leaves an inode in the kernel's cache, and a zombie's are empty.
  const bool is_zombie = ValueOf(status, "State").starts_with('Z');
  if (!is_zombie) facts.executable = ReadExecutableName(proc, tid);
  if (!wanted.credentials) facts.executable = MaskCredentials(facts.executable);
  if (wanted.command_line && !is_zombie) {
    std::string whole = proc.ReadTaskFile(tid, "cmdline");
    // Before the cut, which may take away what gives a password away, such as the "@" after it.
    if (!wanted.credentials) whole = MaskCredentials(whole);
    facts.command_line = whole.substr(0, kMaxCommandLineSize);
  }
  if (wanted.start_time)
    facts.start_time = StatTime(stat, kStartTimeColumn) - NamespaceOffsetOf(CLOCK_BOOTTIME);
  if (wanted.cgroup) facts.cgroup = ReadCgroupOfTask(proc, tid);
  return facts;
}

bool MayHoldAddressSpaces(const Procfs& proc) {
  constexpr int64_t kLeastAvailableKb = 16 << 10;
  const std::string meminfo = proc.Read("/proc/meminfo");
  const std::string_view available = ValueOf(meminfo, "MemAvailable");
  return available.empty() || LeadingNumber(available) >= kLeastAvailableKb;
}

}  // namespace tracerd
