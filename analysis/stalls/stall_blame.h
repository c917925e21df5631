// Who or what is to blame for a thread's stalls.
//
// A wait for a CPU is blamed on those who had the CPU. A wait for another thread is blamed on the
// thread that ended it, and leads to the question of what that thread was doing meanwhile. It may
// have waited for a third. That is the chain of wakers, and its last link held everyone up.

#ifndef TRACERD_ANALYSIS_STALLS_STALL_BLAME_H_
#define TRACERD_ANALYSIS_STALLS_STALL_BLAME_H_

#include <string>
#include <vector>

#include "analysis/stalls/thread_activities.h"

namespace tracerd {

// What one thread spent on one activity within some time, and the largest cause of that.
struct Blame {
  uint32_t utid = kNone;
  Activity activity = Activity::kSleep;
  int64_t dur = 0;
  int64_t longest_dur = 0;
  // Negative unless nearly all of it was on one.
  int cpu = -1;
  // The detail of most of it. Empty if no detail has half.
  std::string detail;
  // Who had the CPU, or who ended the waits, such as "make (pid 90)". Empty if it is not known.
  std::string culprit;
  int64_t culprit_dur = 0;
  // In a chain: it began late in the wait, and the next link is the thread that started it.
  bool is_new = false;
};

// The culprit of a wait for a CPU that nobody was using.
inline constexpr std::string_view kIdleCulprit = "an idle CPU";

// The ranges must not overlap.
Blame FindBlame(const ThreadActivities& activities, uint32_t utid, Activity activity,
                std::span<const TimeRange> ranges);
inline Blame FindBlame(const ThreadActivities& activities, uint32_t utid, Activity activity,
                       const TimeRange& range) {
  return FindBlame(activities, utid, activity, std::span(&range, 1));
}

// What the thread that ended this stall did for most of it, then the same for the one that it
// waited for, and so on. It is empty for a stall that no thread ended.
std::vector<Blame> FollowWakers(const ThreadActivities& activities, uint32_t utid, TimeRange stall);

// "make (pid 90)" for a main thread, and "render (thread 95 of game)" for another.
std::string DescribeThread(const TraceModel& trace, uint32_t utid);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_STALLS_STALL_BLAME_H_
