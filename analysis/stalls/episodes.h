// What the events besides the scheduler's switches say about a thread: that it was in reclaim from
// here to there, that an interrupt took its CPU, that it was about to wait for a lock.

#ifndef TRACERD_ANALYSIS_STALLS_EPISODES_H_
#define TRACERD_ANALYSIS_STALLS_EPISODES_H_

#include <cstdint>
#include <map>
#include <vector>

#include "analysis/model/trace_model.h"
#include "analysis/stalls/activity.h"
#include "analysis/stalls/lost_time.h"

namespace tracerd {

// The end of what was still going on when the trace ended.
inline constexpr int64_t kNeverEnded = INT64_MAX;

struct Episode {
  int64_t ts = 0;
  int64_t end = kNeverEnded;
  Activity activity = Activity::kRunning;
  StringId detail = StringId::kNull;
  // Set if it is known whom the thread waited for, whoever ended its sleeps.
  uint32_t waker = kNone;
};

// So much of the thread's running time in the stretch was the kernel's.
struct KernelWork {
  Episode stretch;
  int64_t dur = 0;
};

struct Migration {
  int64_t ts;
  uint16_t from_cpu;
  uint16_t to_cpu;
};

// Each list is in the order of time, and its episodes do not overlap.
struct ThreadEpisodes {
  std::vector<Episode> interrupts;
  // Reclaim and compaction.
  std::vector<Episode> memory_work;
  // For a lock or a binder reply. Each explains the first sleep that begins within it.
  std::vector<Episode> requests;
  std::vector<Migration> migrations;
  // In fsync and fdatasync.
  std::vector<Episode> syncs;
  // Each explains all the interruptible sleeps within it.
  std::vector<Episode> calls;
  // Moments at which it was found asleep. Each explains the sleep that it lies in.
  std::vector<Episode> sightings;
  std::vector<KernelWork> kernel_work;
  // From a request to its reply, as a client and as a server.
  std::vector<Episode> replies;
  std::vector<Episode> served;
};

// A cgroup ran out of its CPU quota while this thread was on the CPU.
struct Throttling {
  int64_t ts;
  uint32_t utid;
  uint16_t cpu;
  // It stands for the cgroup on that CPU. kAnyQueue if the trace does not tell.
  int64_t queue;
};

inline constexpr int64_t kAnyQueue = 0;

struct Episodes {
  // By utid.
  std::vector<ThreadEpisodes> threads;
  std::vector<Throttling> throttlings;
  // By queue: when it got a new quota after it had run out.
  std::map<int64_t, std::vector<int64_t>> unthrottlings;
};

// The episodes' details go into `details`.
Episodes FindEpisodes(const TraceModel& trace, const LostTime& lost, StringPool* details);

// Whether the thread was woken at the end of this turn on a CPU, when it was on its way to sleep.
bool WasWokenWhileRunning(const TraceModel& trace, const ThreadStateRow& running);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_STALLS_EPISODES_H_
