#include "analysis/stalls/stall_blame.h"

#include <fmt/format.h>

#include <map>
#include <set>

namespace tracerd {
namespace {

// A lock that is handed down a queue of waiters has a link for each.
constexpr size_t kLongestChain = 256;

// Durations by what they are blamed on.
template <typename Key>
using Tally = std::map<Key, int64_t>;

// An empty tally gives no time.
template <typename Key>
std::pair<Key, int64_t> Largest(const Tally<Key>& tally) {
  if (tally.empty()) return {};
  return *std::ranges::max_element(tally, {}, [](const auto& entry) { return entry.second; });
}

std::string_view ProgramOf(const TraceModel& trace, uint32_t utid) {
  const ThreadRow& thread = trace.threads[utid];
  const StringId program =
      thread.upid == kNone ? StringId::kNull : trace.processes[thread.upid].program;
  const std::string_view name = trace.strings[program == StringId::kNull ? thread.name : program];
  return name.empty() ? "unnamed" : name;
}

int64_t PidOf(const TraceModel& trace, uint32_t utid) {
  const ThreadRow& thread = trace.threads[utid];
  return thread.upid == kNone ? thread.tid : trace.processes[thread.upid].pid;
}

// A build's compilers each take little, so a program's processes are blamed together unless one of
// them has nearly all of the program's share.
void BlameRunners(const TraceModel& trace, const Tally<uint32_t>& runners, Blame* blame) {
  constexpr std::string_view kOwnThreads = "other threads of its process";
  Tally<std::string_view> programs;
  std::map<std::string_view, Tally<int64_t>> processes;
  for (const auto& [utid, dur] : runners) {
    std::string_view program = ProgramOf(trace, utid);
    if (PidOf(trace, utid) == PidOf(trace, blame->utid)) program = kOwnThreads;
    if (utid == kIdle) program = kIdleCulprit;
    programs[program] += dur;
    processes[program][PidOf(trace, utid)] += dur;
  }
  const auto [program, program_dur] = Largest(programs);
  const auto [pid, process_dur] = Largest(processes[program]);
  blame->culprit_dur = program_dur;
  if (program.empty() || program == kOwnThreads || program == kIdleCulprit) {
    blame->culprit = program;
  } else if (process_dur >= program_dur - program_dur / 10) {
    blame->culprit = fmt::format("{} (pid {})", program, pid);
    blame->culprit_dur = process_dur;
  } else {
    blame->culprit = fmt::format("{} {} processes", processes[program].size(), program);
  }
}

// A sync that is slow for want of a CPU must not look like the disk's fault.
void BlameCpuWaits(const Tally<uint32_t>& runners, Blame* sync) {
  int64_t waited = 0;
  for (const auto& [utid, dur] : runners) waited += utid == kIdle ? 0 : dur;
  if (waited == 0 || waited < sync->dur / 10) return;
  sync->culprit = "waits for a CPU";
  sync->culprit_dur = waited;
}

Activity MainActivityOf(const ThreadActivities& activities, uint32_t utid, TimeRange range) {
  Tally<Activity> tally;
  for (const ActivitySpan& span : activities.SpansOf(utid, range))
    tally[span.activity] += span.range.Within(range).dur();
  return Largest(tally).first;
}

// Null if there is none.
const ActivitySpan* LongestSpanOf(const ThreadActivities& activities, uint32_t utid,
                                  Activity activity, TimeRange range) {
  const ActivitySpan* longest = nullptr;
  for (const ActivitySpan& span : activities.SpansOf(utid, range)) {
    if (span.activity != activity) continue;
    if (longest == nullptr || span.range.Within(range).dur() > longest->range.Within(range).dur())
      longest = &span;
  }
  return longest;
}

// A database syncs many files of one directory.
std::string FindMainDetail(const ThreadActivities& activities, Activity activity,
                           const Tally<StringId>& details, int64_t total) {
  if (const auto [detail, dur] = Largest(details); dur >= total / 2)
    return std::string(activities.details[detail]);
  if (activity != Activity::kSync) return "";
  Tally<std::string_view> directories;
  for (const auto& [detail, dur] : details) {
    const std::string_view path = activities.details[detail];
    directories[path.substr(0, path.find('/') + 1)] += dur;
  }
  const auto [directory, dur] = Largest(directories);
  return std::string(dur >= total / 2 ? directory : "");
}

bool IsFullyRecorded(const ThreadActivities& activities, uint32_t utid) {
  const TraceModel& trace = activities.trace;
  return !HasOnlySomeThreads(trace) || activities.window.HasProcess(trace.threads[utid].upid);
}

// Whether most of the time had gone by before another thread started this one.
bool WasStartedLate(const ThreadActivities& activities, uint32_t utid, TimeRange range) {
  const uint32_t creator = activities.creators[utid];
  return creator != kNone && creator != kIdle && IsFullyRecorded(activities, creator) &&
         activities.trace.threads[utid].start_ts > range.ts + range.dur() / 2;
}

}  // namespace

std::string DescribeThread(const TraceModel& trace, uint32_t utid) {
  const ThreadRow& thread = trace.threads[utid];
  if (PidOf(trace, utid) == thread.tid)
    return fmt::format("{} (pid {})", ProgramOf(trace, utid), thread.tid);
  const std::string_view name = trace.strings[thread.name];
  return fmt::format("{} (thread {} of {})", name.empty() ? "unnamed" : name, thread.tid,
                     ProgramOf(trace, utid));
}

Blame FindBlame(const ThreadActivities& activities, uint32_t utid, Activity activity,
                std::span<const TimeRange> ranges) {
  Blame blame = {.utid = utid, .activity = activity};
  TimeRange turn;
  Tally<int> cpus;
  Tally<StringId> details;
  Tally<uint32_t> others;
  const auto add = [&](const ActivitySpan& span, TimeRange part) {
    blame.dur += part.dur();
    turn = {part.ts == turn.end ? turn.ts : part.ts, part.end};
    blame.longest_dur = std::max(blame.longest_dur, turn.dur());
    cpus[span.cpu] += part.dur();
    details[span.detail] += part.dur();
    if (WaitsForWaker(activity) && span.waker != kNone) others[span.waker] += part.dur();
    if (activity != Activity::kCpuWait && activity != Activity::kSync) return;
    activities.cpus.ForEachTurn(
        span.cpu, part, [&](uint32_t runner, TimeRange run) { others[runner] += run.dur(); });
  };
  for (const TimeRange range : ranges) {
    for (const ActivitySpan& span : activities.SpansOf(utid, range)) {
      if (span.activity == activity) add(span, span.range.Within(range));
    }
  }
  if (const auto [cpu, dur] = Largest(cpus); dur > 0 && dur >= blame.dur - blame.dur / 10)
    blame.cpu = cpu;
  blame.detail = FindMainDetail(activities, activity, details, blame.dur);
  if (activity == Activity::kCpuWait) {
    BlameRunners(activities.trace, others, &blame);
  } else if (activity == Activity::kSync) {
    others.erase(utid);
    BlameCpuWaits(others, &blame);
  } else if (const auto [waker, dur] = Largest(others); dur > 0) {
    blame.culprit = DescribeThread(activities.trace, waker);
    blame.culprit_dur = dur;
  }
  return blame;
}

std::vector<Blame> FollowWakers(const ThreadActivities& activities, uint32_t utid,
                                TimeRange stall) {
  std::vector<Blame> chain;
  std::set<uint32_t> seen = {utid};
  Activity activity = MainActivityOf(activities, utid, stall);
  while (WaitsForWaker(activity) && chain.size() < kLongestChain) {
    const ActivitySpan* const wait = LongestSpanOf(activities, utid, activity, stall);
    if (wait == nullptr || wait->waker == kNone || !seen.insert(wait->waker).second) break;
    // Many short waits have no one waker that explains them.
    const TimeRange waited = wait->range.Within(stall);
    if (waited.dur() < stall.dur() / 2 || !IsFullyRecorded(activities, wait->waker)) break;
    utid = wait->waker;
    stall = waited;
    while (WasStartedLate(activities, utid, stall) && chain.size() < kLongestChain &&
           seen.insert(activities.creators[utid]).second) {
      chain.push_back(FindBlame(activities, utid, MainActivityOf(activities, utid, stall), stall));
      chain.back().is_new = true;
      stall.end = *activities.trace.threads[utid].start_ts;
      utid = activities.creators[utid];
    }
    activity = MainActivityOf(activities, utid, stall);
    Blame link = FindBlame(activities, utid, activity, stall);
    if (link.dur == 0) break;
    chain.push_back(std::move(link));
  }
  return chain;
}

}  // namespace tracerd
