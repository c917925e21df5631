// What the stall report is made of: the totals of the window's threads, and the worst of them with
// their causes. A *turn* is an unbroken stretch of one activity.

#ifndef TRACERD_ANALYSIS_STALLS_STALL_SUMMARY_H_
#define TRACERD_ANALYSIS_STALLS_STALL_SUMMARY_H_

#include <string>
#include <vector>

#include "analysis/stalls/stall_blame.h"
#include "analysis/stalls/thread_activities.h"

namespace tracerd {

struct ThreadTime {
  uint32_t utid = kNone;
  Activity activity = Activity::kSleep;
  int64_t turns = 0;
  int64_t dur = 0;
  TimeRange longest;
  // Of all the thread's activities.
  int64_t thread_dur = 0;
  // False for the kernel's threads and the recorder's, unless they were asked for.
  bool is_reported = true;
};

// The turns of one activity that last from `least_dur` to ten times that. The first bucket begins
// at zero, and the last has no end.
struct StallBucket {
  Activity activity;
  int64_t least_dur = 0;
  int64_t turns = 0;
  int64_t dur = 0;
};

// One thread's stalls of one kind.
struct WorstStall {
  ThreadTime time;
  std::string thread;
  Blame blame;
  // Other threads of the same name with stalls of this kind, which it stands for.
  int64_t namesakes = 0;
  int64_t namesakes_dur = 0;
  int64_t namesakes_turns = 0;
};

// A link of the chain behind a WorstStall's longest turn. At depth zero is that turn itself.
struct StallLink {
  uint32_t stall;
  uint32_t depth;
  std::string thread;
  Blame blame;
};

// A piece of the picture around a WorstStall's longest turn. Its times are rounded.
struct TimelineBar {
  uint32_t stall;
  // A thread or a CPU.
  std::string lane;
  TimeRange range;
  // An activity, or who had the CPU.
  std::string label;
};

struct StallSummary {
  std::vector<ThreadTime> times;
  // The rest are only of the threads that are reported.
  std::vector<StallBucket> buckets;
  // The longest turn comes first.
  std::vector<WorstStall> worst;
  std::vector<StallLink> links;
  // For the first few of `worst`.
  std::vector<TimelineBar> bars;
};

StallSummary SummarizeStalls(const ThreadActivities& activities);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_STALLS_STALL_SUMMARY_H_
