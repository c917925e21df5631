// Processes that a signal killed, and who sent it.

#include <fmt/format.h>

#include <csignal>
#include <cstring>

#include "analysis/report/finding.h"
#include "analysis/report/row_text.h"

namespace tracerd {
namespace {

constexpr std::string_view kSql = R"(
with
sigkill(number) as (values (9)),

-- By default these are ignored, or only stop or continue a process.
harmless_signal(number, name) as (
  values (17, 'SIGCHLD'), (18, 'SIGCONT'), (19, 'SIGSTOP'), (20, 'SIGTSTP'), (21, 'SIGTTIN'),
    (22, 'SIGTTOU'), (23, 'SIGURG'), (28, 'SIGWINCH')),

delivery_event as (
  select ts, upid, extract_arg(arg_set_id, 'sig') as sig,
    extract_arg(arg_set_id, 'sa_handler') as handler
  from ftrace_event join thread using (utid)
  where ftrace_event.name = 'signal_deliver'),

-- When each process took each signal, and whether by the default action (handler 0, SIG_DFL).
-- Perfetto's traces lack the handler, so there that is known only of SIGKILL.
-- `materialized` has SQLite work a step out once, and not again for each use.
delivery as materialized (
  select upid, sig, coalesce(handler = 0, sig in sigkill) as is_default,
    min(ts) as first_ts, max(ts) as last_ts
  from delivery_event
  group by upid, sig, is_default),

-- The signals that could kill. The event has the sender, and its instant has the target.
-- Two hints make SQLite find each instant by its time: `cross join` fixes the order of the
-- tables, and the + keeps it from searching by name, which all these instants share.
sent as materialized (
  select event.ts, event.sig, event.utid as sender_utid,
    event.code > 0 as is_from_kernel,  -- A process's codes are SI_USER (0) and below.
    target.upid, target.name as thread_name, target.tid
  from "signal/signal_generate" event
    cross join instants on instants.ts = event.ts
    cross join thread target on target.utid = instants.ref
  where +instants.name = 'signal_generate'
    and event.result = 0  -- It was queued: neither ignored nor pending already.
    and event.sig not in (select number from harmless_signal)),

-- The kernel turns a fatal signal that dumps no core into SIGKILL before it is delivered. So a
-- SIGKILL that is taken within 100 ms stands for the signal that was sent.
outcome as (
  select sent.*,
    exists (
      select 1 from delivery
      where delivery.upid = sent.upid and is_default and first_ts >= sent.ts
        and (delivery.sig = sent.sig
          or (delivery.sig in sigkill and first_ts - sent.ts < 100 * 1000 * 1000))
    ) as took_default_action,
    exists (
      select 1 from delivery
      where delivery.upid = sent.upid and not is_default and last_ts >= sent.ts
        and delivery.sig = sent.sig
    ) as was_handled
  from sent),

fatal as (
  select ts, sig, sender_utid, is_from_kernel, upid, thread_name, tid
  from outcome
  where sig in sigkill or (took_default_action and not was_handled))

-- Each victim's first fatal signal: SQLite takes the other columns from the row with the minimum.
-- A thread stands in for a process that is not known.
select fatal.upid,
  min(fatal.ts) - trace_start() as at_time,
  sig as signal,
  coalesce(victim.display_name, fatal.thread_name) as victim,
  coalesce(victim.pid, fatal.tid) as pid,
  iif(is_from_kernel, 'the kernel', coalesce(sender.display_name, sender_thread.name)) as sender,
  iif(is_from_kernel, null, coalesce(sender.pid, sender_thread.tid)) as sender_pid
from fatal
  left join process victim on victim.upid = fatal.upid
  join thread sender_thread on sender_thread.utid = sender_utid
  left join process sender on sender.upid = sender_thread.upid
group by fatal.upid, coalesce(victim.pid, fatal.tid)
order by at_time
limit 50
)";

// "SIGTERM", or "signal 40" for one that has no name.
std::string NameSignal(int64_t number) {
  const bool is_standard = number > 0 && number < SIGRTMIN;
  const char* const name = is_standard ? sigabbrev_np(static_cast<int>(number)) : nullptr;
  return name == nullptr ? fmt::format("signal {}", number) : fmt::format("SIG{}", name);
}

std::string DescribeSignal(const ResultRow& row) {
  const bool is_from_kernel = row.Text("sender") == "the kernel";
  const std::string sender =
      is_from_kernel ? "the kernel" : ShowProcess(row, "sender", "sender_pid");
  return fmt::format("{} was killed at {} by {}, sent by {}.", ShowProcess(row, "victim"),
                     ShowValue(row, "at_time"), NameSignal(row.Number("signal")), sender);
}

// The OOM killer's own SIGKILL needs no second sentence.
bool RepeatsKill(const ResultRow& row, const Observation& earlier) {
  return earlier.kind == "kill" && earlier.facts.Number("upid") == row.Number("upid");
}

}  // namespace

Finding SignalsFinding() {
  return {
      .id = "signals",
      .title = "Fatal signals",
      .sql = kSql,
      .only_if_fired = "signal_deliver",
      .rules = {{.kind = "fatal_signal",
                 .gravity = Gravity::kWarning,
                 .limit = 5,
                 .repeats = RepeatsKill,
                 .sentence = DescribeSignal}},
      .needs = {NeedsAnyEvent({"signal_generate"},
                              "No signal events: who killed a process is not known.")},
  };
}

}  // namespace tracerd
