#include "probes/procfs/task_facts.h"

#include "base/clock.h"
#include "probes/procfs/cgroup_tree.h"

namespace tracerd {

TaskFacts ReadTaskFacts(const Procfs& proc, int32_t tid, const WantedFacts& wanted) {
  constexpr size_t kMaxCommandLineSize = 4096;
  constexpr size_t kStartTimeColumn = 22;

  const std::string status = proc.ReadTaskFile(tid, "status");
  TaskFacts facts{.pid = proc.Translate(LeadingNumber(ValueOf(status, "Tgid")))};
  if (facts.pid == 0) return facts;
  // The status file escapes names, and this one only adds a newline.
  facts.name = proc.ReadTaskFile(tid, "comm");
  if (!facts.name.empty()) facts.name.pop_back();
  if (facts.pid != tid) return facts;

  facts.parent = proc.Translate(LeadingNumber(ValueOf(status, "PPid")));
  facts.uid = LeadingNumber(ValueOf(status, "Uid"));
  if (wanted.command_line)
    facts.command_line = proc.ReadTaskFile(tid, "cmdline").substr(0, kMaxCommandLineSize);
  if (wanted.start_time)
    facts.start_time = StatTime(proc.ReadTaskFile(tid, "stat"), kStartTimeColumn) -
                       NamespaceOffsetOf(CLOCK_BOOTTIME);
  if (wanted.cgroup) facts.cgroup = ParseMembership(proc.ReadTaskFile(tid, "cgroup")).path;
  return facts;
}

bool MayHoldAddressSpaces(const Procfs& proc) {
  constexpr int64_t kLeastAvailableKb = 16 << 10;
  const std::string meminfo = proc.Read("/proc/meminfo");
  const std::string_view available = ValueOf(meminfo, "MemAvailable");
  return available.empty() || LeadingNumber(available) >= kLeastAvailableKb;
}

}  // namespace tracerd
