#include "analysis/model/process_fate.h"

#include <algorithm>
#include <csignal>
#include <unordered_map>
#include <unordered_set>

#include "analysis/model/kills.h"
#include "base/clock.h"

namespace tracerd {
namespace {

constexpr int64_t kEndingSignals[] = {SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGKILL, SIGTERM};
// These end it only if it has no handler: a JVM catches some of them all the time.
constexpr int64_t kCrashSignals[] = {SIGSEGV, SIGBUS, SIGILL,  SIGFPE,
                                     SIGTRAP, SIGSYS, SIGXCPU, SIGXFSZ};
// The time that a process is given to shut down.
constexpr int64_t kGracePeriod = 5 * kNanosPerSecond;
// The caller of `exit` may be gone a moment before the other threads notice.
constexpr int64_t kExitSkew = 250 * kNanosPerMilli;

bool IsEnding(const TraceModel& trace, const InstantRow& signal) {
  if (std::ranges::count(kEndingSignals, signal.value) != 0) return true;
  if (std::ranges::count(kCrashSignals, signal.value) == 0 || signal.event == kNone ||
      trace.strings[signal.name] != "signal_deliver")
    return false;
  DecodedEvent decoded;
  const uint16_t handler = trace.Decode(signal.event, &decoded).FindField("sa_handler");
  return handler != EventLayout::kNoField &&
         decoded.fields[handler].kind != FieldValue::Kind::kMissing &&
         decoded.fields[handler].integer == 0;
}

// The kernel ends a process by delivering SIGKILL to its threads. It does so for `exit` too, but
// then spares the thread that called it.
class KilledThreads {
 public:
  void Add(int64_t ts, uint32_t utid, uint32_t upid) {
    threads_.insert(utid);
    first_ts_.try_emplace(upid, ts);
  }

  std::unordered_set<uint32_t> ProcessesWithNoneSpared(const TraceModel& trace) const {
    std::unordered_set<uint32_t> killed;
    for (const auto& [upid, ts] : first_ts_) killed.insert(upid);
    for (uint32_t utid = 0; utid < trace.threads.size(); ++utid) {
      const ThreadRow& thread = trace.threads[utid];
      if (!killed.contains(thread.upid) || threads_.contains(utid)) continue;
      if (thread.end_ts > first_ts_.at(thread.upid) - kExitSkew) killed.erase(thread.upid);
    }
    return killed;
  }

 private:
  std::unordered_set<uint32_t> threads_;
  std::unordered_map<uint32_t, int64_t> first_ts_;
};

}  // namespace

std::string_view NameOf(Fate fate) {
  constexpr std::string_view kNames[] = {"running", "finished", "stopped", "killed"};
  return kNames[static_cast<size_t>(fate)];
}

std::vector<Fate> FindFates(const TraceModel& trace) {
  std::vector<Fate> fates;
  fates.reserve(trace.processes.size());
  for (const ProcessRow& process : trace.processes)
    fates.push_back(process.end_ts || process.teardown_ts ? Fate::kFinished : Fate::kRunning);

  KilledThreads killed_threads;
  for (const InstantRow& instant : trace.instants) {
    const std::string_view name = trace.strings[instant.name];
    if (name == "mem.oom_kill" || name == "mem.lmk")
      fates[instant.owner.id] = Fate::kKilledForMemory;
    if (!name.starts_with("signal_") || !IsEnding(trace, instant)) continue;
    const uint32_t upid = trace.threads[instant.owner.id].upid;
    if (upid == kNone || fates[upid] != Fate::kFinished) continue;
    const ProcessRow& process = trace.processes[upid];
    if (instant.ts < process.teardown_ts.value_or(process.end_ts.value_or(0)) - kGracePeriod)
      continue;
    if (name == "signal_deliver" && instant.value == SIGKILL) {
      killed_threads.Add(instant.ts, instant.owner.id, upid);
    } else {
      fates[upid] = Fate::kStopped;
    }
  }
  for (const uint32_t upid : killed_threads.ProcessesWithNoneSpared(trace)) {
    if (fates[upid] == Fate::kFinished) fates[upid] = Fate::kStopped;
  }
  // These include the victims of daemons.
  for (const Kill& kill : ListKills(trace)) fates[kill.upid] = Fate::kKilledForMemory;
  return fates;
}

}  // namespace tracerd
