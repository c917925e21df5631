// The threads that lost the most time to each kind of stall, and who is to blame.

#include <fmt/format.h>

#include <algorithm>

#include "analysis/report/row_text.h"
#include "analysis/report/stalls/findings.h"
#include "analysis/report/stalls/stall_text.h"
#include "analysis/stalls/activity.h"
#include "analysis/stalls/cpu_history.h"
#include "base/clock.h"
#include "base/strings.h"

namespace tracerd {
namespace {

constexpr std::string_view kSql = R"(
with judged as (
select stall.id as stall_id,
  thread.tid as thread_id,
  thread.upid,
  thread,
  kind,
  dur as total_dur,
  turns,
  longest_dur,
  cpu,
  detail,
  culprit,
  culprit_dur as blamed_dur,
  -- A tenth of a second at once, or in turns that add up to a twentieth of the thread's time.
  (longest_dur >= 100e6 or (dur >= 100e6 and dur * 20 >= thread_dur)
      -- A database's workers share their syncs.
      or (kind = 'sync' and turns + namesakes_turns >= 100
        and dur + namesakes_dur >= max(100e6, trace_dur() / 50)))
    -- A thread that does nothing but call a server that is not stalled or busy is polling it.
    and not (kind = 'binder' and turns >= 10 and dur >= 0.9 * thread_dur and not exists (
      select 1 from stall_chain link
      where stall_id = stall.id and depth > 0 and link.kind != 'sleep')) as is_notable
from stall join thread using (utid)
where is_notable or dur * 100 >= (select max(dur) from stall))
-- Each kind has at most four findings.
select *, is_notable
  and row_number() over (partition by kind order by is_notable desc, total_dur desc) > 4 as is_untold
from judged
order by is_notable desc, total_dur desc
)";

constexpr std::string_view kEvidenceSql = R"(
select stall_id, link.thread, link.kind, link.dur as total_dur, link.cpu, link.detail,
  link.culprit, link.culprit_dur as blamed_dur, is_new, longest_ts - start_ts as start_time,
  namesakes, namesakes_dur, namesakes_turns, thread_dur,
  longest_ts + longest_dur >= (
    select max(ts) from ftrace_event where ts > trace_end() - 1000 * 1000 * 1000)
    and coalesce(
      (select dur = -1 from thread_state where utid = stall.utid and ts <= longest_ts
       order by ts desc limit 1),
      not exists (select 1 from thread_state where utid = stall.utid)) as is_unfinished,
  not exists (select 1 from thread_state where utid = stall.utid and ts <= longest_ts) as is_older
from stall_chain link join stall on stall.id = stall_id, trace_bounds
order by stall_id, depth
)";

constexpr int64_t kLongWait = 100 * kNanosPerMilli;

// `chain` begins with the longest turn itself. Of a long one, only the ends are told.
std::string DescribeChain(const std::vector<ResultRow>& chain) {
  constexpr size_t kMostToldInFull = 3;
  const size_t last = chain.size() - 1;
  std::string text = " was ended by " + chain[1].Text("thread");
  for (size_t depth = 1; depth < last; ++depth) {
    text += chain[depth].Number("is_new") != 0 ? ", which had just been started by "
                                               : fmt::format(", which meanwhile {} until woken by ",
                                                             DescribeActivity(chain[depth]));
    if (last > kMostToldInFull) {
      text += fmt::format("another. The chain leads through {} threads to {}", last - 1,
                          chain[last].Text("thread"));
      break;
    }
    text += chain[depth + 1].Text("thread");
  }
  return fmt::format("{}, which meanwhile {}{}", text, DescribeActivity(chain[last]),
                     DescribeCulprit(chain[last]));
}

std::string DescribeTurns(const ResultRow& row) {
  const int64_t turns = row.Number("turns");
  const int64_t dur = row.Number("total_dur");
  const Activity activity = ActivityOf(row);
  if (activity == Activity::kSync) return FormatCount(turns, "sync");
  std::string text = FormatCount(turns, "turn");
  if (MayBeIdle(activity))
    return fmt::format("{} of {} on average", text, FormatDuration(dur / turns));
  if (activity != Activity::kGil) return text;
  return fmt::format("{}, {}% of its time", text,
                     dur / std::max<int64_t>(row.evidence.front().Number("thread_dur") / 100, 1));
}

std::string_view DescribeMissingEnds(const ResultRow& turn) {
  const bool is_unfinished = turn.Number("is_unfinished") != 0;
  if (turn.Number("is_older") == 0)
    return is_unfinished ? " That had not ended when the trace did." : "";
  return is_unfinished ? " That began before the trace, and outlasted it."
                       : " The wait began before the trace.";
}

std::string DescribeStall(const ResultRow& row) {
  const std::vector<ResultRow>& chain = row.evidence;
  const ResultRow& longest = chain.front();
  const bool has_chain = chain.size() > 1;
  const std::string moment = ShowValue(longest, "start_time");
  std::string text = fmt::format("{} {}", row.Text("thread"), DescribeActivity(row));
  if (row.Number("turns") > 1) {
    const bool chain_names_culprit = has_chain && chain[1].Text("thread") == row.Text("culprit");
    text += fmt::format(" in {}{}.", DescribeTurns(row),
                        chain_names_culprit ? "" : DescribeCulprit(row));
    if (has_chain) {
      text += fmt::format(" The longest, {} from {},{}.", ShowValue(row, "longest_dur"), moment,
                          DescribeChain(chain));
    }
  } else if (has_chain) {
    text += fmt::format(", from {}. That{}.", moment, DescribeChain(chain));
  } else {
    text += fmt::format(", from {}{}.", moment, DescribeCulprit(row));
  }
  if (row.Number("longest_dur") >= kLongWait) text += DescribeMissingEnds(longest);
  if (longest.Number("namesakes_dur") >= row.Number("total_dur") / 10) {
    text += fmt::format(
        " {} of that name lost {} in {}.", FormatCount(longest.Number("namesakes"), "more thread"),
        ShowValue(longest, "namesakes_dur"),
        ActivityOf(row) == Activity::kSync ? FormatCount(longest.Number("namesakes_turns"), "sync")
                                           : "the same way");
  }
  if (MayBeIdle(ActivityOf(row))) text += " Waiting for work over a connection can look the same.";
  return text;
}

// Any busy thread has many tiny waits for a CPU, and makes many quick binder calls.
int64_t WeighStall(const ResultRow& row) {
  constexpr int64_t kLongestTinyTurn = 10 * kNanosPerMilli;
  const Activity activity = ActivityOf(row);
  const bool is_routine = (activity == Activity::kCpuWait || activity == Activity::kBinder) &&
                          row.Number("longest_dur") < kLongestTinyTurn;
  return row.Number(is_routine ? "longest_dur" : "total_dur");
}

FindingRule RuleFor(Activity activity) {
  const std::string_view kind = NameOf(activity);
  // Some uninterruptible sleeps are meant to be long, such as a driver's.
  const bool may_be_meant = activity == Activity::kBlocked || MayBeIdle(activity);
  return {.kind = std::string(kind),
          .gravity = may_be_meant ? Gravity::kNotice : Gravity::kWarning,
          .limit = 4,
          .applies =
              [kind](const ResultRow& row) {
                return row.Text("kind") == kind && row.Number("is_notable") != 0;
              },
          .sentence = DescribeStall,
          .weight = WeighStall};
}

FindingRule RuleForTheRest() {
  return {.kind = "more_stalls",
          .gravity = Gravity::kNotice,
          .applies = [](const ResultRow& row) { return row.Number("is_untold") != 0; },
          .sentence =
              [](const ResultRow&) {
                return "More threads stalled than are told of here: see the table of causes.";
              }};
}

// A thread that hung before the recording makes no event of its own in it.
std::optional<std::string> NeedEarlierWaits(const TraceModel& trace, const Window& window) {
  if (window.chosen.empty() || trace.WasWatched("found_asleep")) return std::nullopt;
  std::vector<bool> was_seen(trace.threads.size());
  for (const ThreadStateRow& state : trace.thread_states) was_seen[state.utid] = true;
  int64_t silent = 0;
  for (uint32_t utid = 0; utid < trace.threads.size(); ++utid) {
    if (!was_seen[utid] && window.HasProcess(trace.threads[utid].upid)) ++silent;
  }
  const std::string note =
      "A wait that began before the recording is not seen, and one that outlasts it may count as "
      "sleep.";
  if (silent == 0) return note;
  return fmt::format("{} {} of those chosen never switched, and may be idle or hung.", note,
                     FormatCount(silent, "thread"));
}

std::optional<std::string> NeedReasonsForBlocks(const TraceModel& trace) {
  if (WasAnyWatched(trace, {"sched_blocked_reason"})) return std::nullopt;
  const bool has_names = std::ranges::any_of(trace.thread_states, [](const ThreadStateRow& state) {
    return state.blocked_function != StringId::kNull;
  });
  const bool was_never_blocked = std::ranges::none_of(
      trace.thread_states,
      [&](const ThreadStateRow& state) { return trace.strings[state.state].starts_with('D'); });
  if (has_names || was_never_blocked) return std::nullopt;
  return fmt::format("{}: block I/O, page faults and the kernel's locks all count as \"blocked\".",
                     HasFired(trace, "kernel_stack")
                         ? "The kernel's stacks have no names, as with kptr_restrict"
                         : "No kernel stacks at switches, and no sched_blocked_reason");
}

// A kprobe that never fires leaves nothing in a trace, but one that is refused does. So they were
// on if the category `stalls` was, which is known by a pair of events that it alone combines.
bool HadQuotaProbes(const TraceModel& trace) {
  const bool was_refused = std::ranges::any_of(trace.metadata, [](const MetadataRow& row) {
    return row.name == "unavailable_event" && row.text.find("throttle_cfs_rq:") != row.text.npos;
  });
  return !was_refused && WasAnyWatched(trace, {"sched_migrate_task"}) &&
         WasAnyWatched(trace, {"flock_lock_inode"});
}

std::optional<std::string> NeedQuotaProbes(const TraceModel& trace) {
  if (HadQuotaProbes(trace)) return std::nullopt;
  return "No kprobes on the scheduler: a CPU quota shows only where the CPU then went idle. "
         "Elsewhere it looks like a wait behind whoever ran.";
}

std::optional<std::string> NeedBinderEvents(const TraceModel& trace) {
  const bool uses_binder = std::ranges::any_of(trace.threads, [&](const ThreadRow& thread) {
    const std::string_view name = trace.strings[thread.name];
    return name.starts_with("binder:") || name.starts_with("Binder:");
  });
  if (!uses_binder || WasAnyWatched(trace, {"binder_transaction_received"})) return std::nullopt;
  return "No binder events: binder calls count as sleep.";
}

std::optional<std::string> NeedLongCalls(const TraceModel& trace) {
  if (trace.WasWatched("long_call")) return std::nullopt;
  return "No system calls of long sleeps, which take `tracerd stalls` and BPF: waits for pipes, "
         "replies, rwlocks and Python's GIL count as sleep.";
}

std::optional<std::string> NeedEveryThread(const TraceModel& trace) {
  if (!HasOnlySomeThreads(trace)) return std::nullopt;
  return "Only some processes were recorded: who had the CPU, and what others waited for, is not "
         "known.";
}

std::optional<std::string> NeedNewThreads(const TraceModel& trace) {
  int64_t count = 0;
  for (uint32_t utid = 0; utid < trace.threads.size(); ++utid)
    count += WasBornUnrecorded(trace, utid) ? 1 : 0;
  if (count == 0) return std::nullopt;
  return fmt::format(
      "Nothing is known of {} that began during the recording: add --follow to --pid.",
      FormatCount(count, "thread"));
}

std::optional<std::string> NeedEverySwitch(const TraceModel& trace) {
  const auto found = trace.stats.entries().find({"mismatched_sched_switch_tids", std::nullopt});
  if (found == trace.stats.entries().end() || found->second.value == 0 || HasOnlySomeThreads(trace))
    return std::nullopt;
  return fmt::format(
      "In {}, a switch is missing, as some kernels and losses leave them out. The time around it "
      "is left out.",
      FormatCount(found->second.value, "place"));
}

}  // namespace

Finding StallCausesFinding(const Window& window) {
  Finding finding = {
      .id = "causes",
      .title = "Stalls and their causes",
      .explanation =
          "For each kind of stall, the threads that lost the most in all, or at once. Of threads "
          "with one "
          "name, only the worst is listed.",
      .sql = kSql,
      .row_limit = {40, "stalls"},
      .evidence_sql = kEvidenceSql,
      .is_main = true,
      .needs = {
          [&window](const TraceModel& trace) { return NeedEarlierWaits(trace, window); },
          NeedsAnyEvent({"sched_waking", "sched_wakeup"},
                        "No sched_waking events: the wait for a CPU after a sleep counts as part "
                        "of that sleep, and wakers are not known."),
          NeedEveryThread, NeedNewThreads, NeedEverySwitch, NeedReasonsForBlocks, NeedQuotaProbes,
          NeedBinderEvents, NeedLongCalls,
          NeedsAnyEvent({"sys_enter_futex", "sys_enter_futex_time32"},
                        "No futex events: waits for a program's own mutexes count as sleep."),
          NeedsAnyEvent({"irq_handler_entry", "softirq_entry"},
                        "No interrupt events: their time counts as running."),
          NeedsAnyEvent({"mm_vmscan_direct_reclaim_begin"},
                        "No reclaim events: most of its time counts as running."),
          NeedsAnyEvent({"mm_compaction_begin"},
                        "No compaction events: most of its time counts as running.")}};
  for (size_t kind = 0; kind < kActivityNames.size(); ++kind)
    finding.rules.push_back(RuleFor(static_cast<Activity>(kind)));
  finding.rules.push_back(RuleForTheRest());
  return finding;
}

}  // namespace tracerd
