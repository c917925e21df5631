#include "analysis/print/builtin_formats.h"

#include <fmt/core.h>

#include "analysis/print/kernel_release.h"
#include "base/strings.h"

namespace tracerd {
namespace {

std::string SwitchFormat(KernelRelease release) {
  // One letter for each bit of prev_state, from the lowest. The next bit marks preemption.
  const std::string_view letters = release.IsBefore({3, 10})   ? "SDTtZXxW?"
                                   : release.IsBefore({4, 2})  ? "SDTtZXxKWP"
                                   : release.IsBefore({4, 8})  ? "SDTtZXxKWPN"
                                   : release.IsBefore({4, 14}) ? "SDTtZXxKWPNn"
                                                               : "SDTtXZPI";
  std::string table;
  for (size_t bit = 0; bit < letters.size(); ++bit)
    table += fmt::format(R"(, {{{}, "{}"}})", 1 << bit, letters[bit]);
  const int preempted = 1 << letters.size();
  return fmt::format(
      R"("prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%s%s ==> next_comm=%s next_pid=%d next_prio=%d", )"
      R"(prev_comm, prev_pid, prev_prio, prev_state & {0} ? __print_flags(prev_state & {0}, "|"{1}) : "R", )"
      R"(prev_state & {2} ? "+" : "", next_comm, next_pid, next_prio)",
      preempted - 1, table, preempted);
}

}  // namespace

EffectiveFormat FindEffectiveFormat(std::string_view group, const EventFormat& format,
                                    const KernelDescription& kernel) {
  const KernelRelease release = KernelRelease::Parse(kernel.release);
  const std::string_view name = format.name;
  if (group == "ftrace") {
    if (RecordPrinter printer = FindFtracePrinter(format, kernel))
      return {.printer = std::move(printer)};
  }
  if (group == "syscalls" && name.starts_with("sys_enter_"))
    return {.printer = MakeSyscallEntryPrinter(format, kernel)};
  if (group == "syscalls" && name.starts_with("sys_exit_"))
    return {"", fmt::format(R"("sys_{} -> 0x%lx", REC->ret)", name.substr(9))};

  EffectiveFormat result{Printable(format.name) + ": ", format.print_format};
  result.printer = group == "synthetic" ? FindSyntheticPrinter(format, kernel)
                                        : FindProbePrinter(group, format, kernel);
  if (!result.print_format.empty()) return result;
  if (name == "sched_switch") result.print_format = SwitchFormat(release);
  if (name == "sched_waking" || name == "sched_wakeup" || name == "sched_wakeup_new")
    result.print_format =
        R"("comm=%s pid=%d prio=%d target_cpu=%03d", comm, pid, prio, target_cpu)";
  return result;
}

}  // namespace tracerd
