// Processes that a signal killed, and who sent it.

#include <fmt/format.h>

#include <csignal>
#include <cstring>

#include "analysis/report/finding.h"
#include "analysis/report/memory/sizes.h"
#include "analysis/report/row_text.h"

namespace tracerd {
namespace {

// A thread stands in for a process that is not known.
constexpr std::string_view kSql = R"(
select target.upid,
  ts - trace_start() as at_time,
  signal,
  coalesce(victim.display_name, target.name) as victim,
  coalesce(victim.pid, target.tid) as pid,
  iif(sender_utid is null, 'the kernel', coalesce(sender.display_name, source.name)) as sender,
  coalesce(sender.pid, source.tid) as sender_pid
from fatal_signal
  join thread target using (utid)
  left join process victim on victim.upid = target.upid
  left join thread source on source.utid = sender_utid
  left join process sender on sender.upid = source.upid
-- SIGHUP, SIGINT, SIGPIPE and SIGTERM must not crowd the others out.
order by signal in (1, 2, 13, 15), signal = 9, ts
)";

// "SIGTERM", or "signal 40" for one that has no name.
std::string NameSignal(int64_t number) {
  const bool is_standard = number > 0 && number < SIGRTMIN;
  const char* const name = is_standard ? sigabbrev_np(static_cast<int>(number)) : nullptr;
  return name == nullptr ? fmt::format("signal {}", number) : fmt::format("SIG{}", name);
}

std::string DescribeSignal(const MemoryResults& memory, const ResultRow& row) {
  const std::string sender =
      row.IsNull("sender_pid") ? "the kernel" : ShowProcess(row, "sender", "sender_pid");
  return fmt::format("{} was killed at {} by {}, sent by {}.", ShowProcess(row, "victim"),
                     DescribeMoment(memory, memory.trace.start_ts + row.Number("at_time")),
                     NameSignal(row.Number("signal")), sender);
}

bool IsVictim(const MemoryResults& memory, const ResultRow& row) {
  return std::ranges::any_of(
      memory.kills, [&](const Kill& kill) { return kill.mark.upid == row.Number("upid"); });
}

// Programs end each other with the rest all the time, and small helpers with SIGKILL too.
bool IsUnusual(const MemoryResults& memory, const ResultRow& row) {
  constexpr int64_t kCrashes[] = {SIGSEGV, SIGBUS, SIGILL,  SIGFPE, SIGABRT,
                                  SIGTRAP, SIGSYS, SIGXCPU, SIGXFSZ};
  const uint32_t upid = row.IsNull("upid") ? kNone : row.Number("upid");
  if (IsRecorder(memory.trace.ProgramOf(upid))) return false;
  if (std::ranges::count(kCrashes, row.Number("signal")) != 0) return true;
  return row.Number("signal") == SIGKILL && memory.HasProcess(upid) &&
         memory.FindProcess(upid).peak_size >= kNotableBytes;
}

}  // namespace

Finding SignalsFinding(const MemoryResults& memory) {
  return {
      .id = "signals",
      .title = "Fatal signals",
      .sql = kSql,
      .row_limit = {50, "signals"},
      .rules = {{.kind = "fatal_signal",
                 .gravity = Gravity::kWarning,
                 .limit = 5,
                 // The OOM killer's own SIGKILL needs no second sentence.
                 .applies =
                     [&memory](const ResultRow& row) {
                       return IsUnusual(memory, row) && !IsVictim(memory, row);
                     },
                 .sentence =
                     [&memory](const ResultRow& row) { return DescribeSignal(memory, row); }}},
      .needs = {NeedsAnyEvent({"signal_generate"},
                              "No signal events: who killed a process is not known.")},
  };
}

}  // namespace tracerd
