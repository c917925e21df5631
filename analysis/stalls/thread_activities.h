// Each thread's time, as spans that follow one another and that each have one Activity.
//
// The scheduler's states are the frame, and other events divide them further:
//
//   running    less the interrupts, reclaim, compaction and long stretches in the kernel
//   runnable   waiting for a CPU, less the time in which a quota held it back
//   D          by the kernel's stack or by sched_blocked_reason (blocked_stacks.h)
//   S          asleep, unless it had asked for a lock, made a binder call, or was in a call that
//              tells more (call_episodes.h)
//
// A sync takes in all four, but for a quota and for a long wait for a CPU.
//
// Time that the trace does not tell of, across lost events or before a thread's first switch, is in
// no span, unless the thread was found asleep there. Only the window's time is covered, but every
// thread is.

#ifndef TRACERD_ANALYSIS_STALLS_THREAD_ACTIVITIES_H_
#define TRACERD_ANALYSIS_STALLS_THREAD_ACTIVITIES_H_

#include <cstdint>
#include <span>
#include <vector>

#include "analysis/model/trace_model.h"
#include "analysis/model/window.h"
#include "analysis/stalls/activity.h"
#include "analysis/stalls/cpu_history.h"

namespace tracerd {

struct ActivitySpan {
  TimeRange range;
  uint32_t utid = kNone;
  // The thread that ended a sleep. kNone if an interrupt did.
  uint32_t waker = kNone;
  // In ThreadActivities::details: a kernel function, an interrupt, or the kind of lock or reclaim.
  StringId detail = StringId::kNull;
  // The one that it ran on or waited for. Negative if there is none.
  int16_t cpu = -1;
  Activity activity = Activity::kSleep;
};

// The trace must outlive it.
struct ThreadActivities {
  ThreadActivities(const TraceModel& loaded, const Window& chosen)
      : trace(loaded), window(chosen), cpus(loaded) {}

  // Those of the thread that overlap the range.
  std::span<const ActivitySpan> SpansOf(uint32_t utid, TimeRange range) const;

  // False for the kernel's threads, which wait on others' behalf, and for the recorder's, unless
  // they were asked for.
  bool IsReported(uint32_t utid) const;

  const TraceModel& trace;
  const Window& window;
  CpuHistory cpus;
  // The time that is covered.
  TimeRange bounds;
  StringPool details;
  // By thread, and then by time.
  Rows<ActivitySpan> spans;
  // By utid, with one more for the end.
  std::vector<uint32_t> first_spans;
  // By utid: the thread that started it. kNone if that is not in the trace.
  std::vector<uint32_t> creators;
};

// Fills in all but `trace`.
void SplitThreadsTime(ThreadActivities* activities);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_STALLS_THREAD_ACTIVITIES_H_
