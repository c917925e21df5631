#include "analysis/crash/last_moments.h"

#include <algorithm>
#include <map>
#include <set>

#include "analysis/stalls/event_field_reader.h"
#include "base/clock.h"
#include "base/strings.h"

namespace tracerd {
namespace {

namespace end_kind = fields::BootEnd::Kind;

// A slow console takes seconds to print an oops.
constexpr int64_t kLongestOops = 10 * kNanosPerSecond;
// Watchdogs are seldom set to wait longer.
constexpr int64_t kLongestHang = 600 * kNanosPerSecond;

bool StartsWithAny(std::string_view line, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](auto start) { return line.starts_with(start); });
}

bool NamesFault(std::string_view line) {
  return StartsWithAny(
      line, {"BUG: ", "kernel BUG at", "Oops: general protection fault", "Unable to handle kernel",
             "WARNING: ", "watchdog: BUG: ", "INFO: task ", "rcu: INFO: ", "sysrq: Resetting"});
}

// It has only a code, and mostly follows a line that says more.
bool IsOopsHeading(std::string_view line) {
  return StartsWithAny(line, {"Oops: ", "Internal error: "});
}

// From x86's "RIP: 0010:f+0x1/0x9 [module]", or ARM's "pc : f+0x1/0x9". Empty for any other line.
std::string_view FunctionIn(std::string_view line) {
  for (const std::string_view start : {"RIP: 0010:", "pc : "}) {
    if (line.starts_with(start)) return line.substr(start.size());
  }
  return {};
}

// Other panics say why by themselves, and an oops shortly before them may be a stranger's.
bool FollowsOops(std::string_view message) {
  return StartsWithAny(message, {"Fatal exception", "Oops", "softlockup", "Hard LOCKUP",
                                 "hung_task", "RCU Stall", "kernel: panic_on_warn"});
}

std::string_view NameOf(const TraceModel& trace, const EventRow& event) {
  return trace.layouts[event.layout].format.name;
}

// Calls `visit` from the last event up to `ts` backwards, until it returns false.
template <typename Visit>
void WalkBack(const TraceModel& trace, int64_t ts, const Visit& visit) {
  for (uint32_t id = trace.events.size(); id-- > 0;) {
    const EventWithId event{trace.events[id], id};
    if (event.ts <= ts && !visit(event)) return;
  }
}

// From the last one up to `ts` backwards, as far as `span` before it.
std::vector<EventWithId> ListMessages(const TraceModel& trace, int64_t ts, int64_t span) {
  std::vector<EventWithId> messages;
  WalkBack(trace, ts, [&](const EventWithId& event) {
    if (event.ts < ts - span) return false;
    if (NameOf(trace, event) == "console") messages.push_back(event);
    return true;
  });
  return messages;
}

void FindOops(const TraceModel& trace, const std::vector<EventWithId>& messages,
              BootEnding* ending) {
  EventFieldReader fields(trace);
  std::map<uint32_t, std::string> function_by_cpu;
  for (const EventWithId& message : messages) {
    if (ending->cpu && message.cpu != ending->cpu) continue;
    fields.Select(message);
    const std::string_view line = Trim(fields.Text("msg"));
    // The registers are printed again at the end of an oops.
    if (!FunctionIn(line).empty()) function_by_cpu[message.cpu] = FunctionIn(line);
    if (!NamesFault(line) && !(ending->oops.empty() && IsOopsHeading(line))) continue;
    if (ending->oops.empty()) ending->function = function_by_cpu[message.cpu];
    ending->oops = line;
    ending->oops_ts = message.ts;
    if (NamesFault(line)) return;
  }
}

void ExplainPanic(const TraceModel& trace, BootEnding* ending) {
  const std::vector<EventWithId> messages = ListMessages(trace, ending->ts, kLongestOops);
  if (messages.empty() || messages.front().ts != ending->ts) return;
  ending->cpu = messages.front().cpu;
  ending->utid = messages.front().utid;
  if (FollowsOops(ending->message)) FindOops(trace, messages, ending);
}

// From x86's "smpboot: CPU 3 is now offline", or ARM's "psci: CPU3 killed".
std::optional<uint32_t> FindCpuThatWentOffline(std::string_view line) {
  const bool tells_of_one =
      (line.starts_with("smpboot: CPU ") && line.ends_with(" is now offline")) ||
      (line.starts_with("psci: CPU") && line.find(" killed") != std::string_view::npos);
  if (!tells_of_one) return std::nullopt;
  return ParseNumber<uint32_t>(Split(line.substr(line.find("CPU") + 3)).front());
}

uint32_t FindLastThread(const TraceModel& trace, int64_t tid, int64_t ts) {
  if (tid == 0) return kIdle;
  for (uint32_t utid = trace.threads.size(); utid-- > 0;) {
    if (trace.threads[utid].tid == tid && trace.threads[utid].start_ts <= ts) return utid;
  }
  return kNone;
}

}  // namespace

bool BootEnding::is_crash() const { return kind == end_kind::kPanic || kind == end_kind::kSilence; }

bool BootEnding::is_for_lack_of_memory() const {
  return StartsWithAny(message, {"Out of memory", "System is deadlocked on memory"});
}

std::string_view BootEnding::kind_name() const {
  constexpr std::string_view kNames[] = {"", "panic", "silence", "shutdown", "stop"};
  return kNames[kind];
}

std::optional<BootEnding> FindBootEnding(const TraceModel& trace) {
  const int64_t kind = trace.FindMetadataNumber("boot_end_kind").value_or(0);
  const int64_t ts = trace.FindMetadataNumber("boot_end_ns").value_or(0);
  if (kind < end_kind::kPanic || kind > end_kind::kStop || ts < 0 || ts > trace.end_ts)
    return std::nullopt;
  BootEnding ending{static_cast<uint32_t>(kind), ts,
                    std::string(trace.FindMetadata("boot_end_message"))};
  if (ending.kind == end_kind::kPanic) ExplainPanic(trace, &ending);
  if (ending.kind == end_kind::kSilence)
    FindOops(trace, ListMessages(trace, ts, kLongestHang), &ending);
  return ending;
}

std::vector<LastActivity> ListLastActivities(const TraceModel& trace) {
  const std::optional<BootEnding> ending = FindBootEnding(trace);
  if (!ending) return {};
  std::map<uint32_t, LastActivity> by_cpu;
  EventFieldReader fields(trace);
  std::map<uint32_t, bool> has_switched;
  std::set<uint32_t> offline;
  WalkBack(trace, ending->ts, [&](const EventWithId& event) {
    if (NameOf(trace, event) == "console") {
      fields.Select(event);
      const std::optional<uint32_t> gone = FindCpuThatWentOffline(Trim(fields.Text("msg")));
      // One with later events has come back.
      if (gone && !by_cpu.contains(*gone)) offline.insert(*gone);
    }
    if (offline.contains(event.cpu)) return true;
    const auto [entry, is_last] =
        by_cpu.try_emplace(event.cpu, LastActivity{event.cpu, event.utid});
    LastActivity& activity = entry->second;
    if (activity.event == kNone && NameOf(trace, event) != "console") activity.event = event.id;
    if (NameOf(trace, event) != "sched_switch" || std::exchange(has_switched[event.cpu], true))
      return true;
    fields.Select(event);
    const uint32_t next = FindLastThread(trace, fields.Number("next_pid"), event.ts);
    if (is_last) activity.utid = next;
    if (next == activity.utid) activity.since_ts = event.ts;
    return true;
  });
  std::vector<LastActivity> activities;
  activities.reserve(by_cpu.size());
  for (const auto& [cpu, activity] : by_cpu) activities.push_back(activity);
  return activities;
}

}  // namespace tracerd
