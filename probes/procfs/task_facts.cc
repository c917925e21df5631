#include "probes/procfs/task_facts.h"

#include "base/clock.h"
#include "base/credentials/credentials.h"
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
  // A process that gives itself a title often puts the start of it here too.
  if (!wanted.credentials) facts.name = MaskCredentials(facts.name);
  if (facts.pid != tid) return facts;

  facts.parent = proc.Translate(LeadingNumber(ValueOf(status, "PPid")));
  facts.uid = LeadingNumber(ValueOf(status, "Uid"));
  if (wanted.command_line) {
    std::string whole = proc.ReadTaskFile(tid, "cmdline");
    // Before the cut, which may take away what gives a password away, such as the "@" after it.
    if (!wanted.credentials) whole = MaskCredentials(whole);
    facts.command_line = whole.substr(0, kMaxCommandLineSize);
  }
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
