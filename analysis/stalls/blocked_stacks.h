// Why a thread went into an uninterruptible sleep.
//
// Android's kernels tell that in sched_blocked_reason. Mainline has no such event, so the recorder
// has the kernel write a stack after each switch into that state. The functions on it tell the
// same, and more: a wait for the disk below filemap_fault is a page fault.

#ifndef TRACERD_ANALYSIS_STALLS_BLOCKED_STACKS_H_
#define TRACERD_ANALYSIS_STALLS_BLOCKED_STACKS_H_

#include <functional>
#include <span>
#include <string_view>

#include "analysis/model/trace_model.h"
#include "analysis/stalls/activity.h"

namespace tracerd {

struct BlockReason {
  // The innermost that is not the scheduler's own, as in /proc/PID/wchan. Empty if none has a name.
  std::string_view function;
  bool is_io_wait = false;
  Activity activity = Activity::kBlocked;
};

// The innermost function comes first.
BlockReason ExplainBlock(std::span<const std::string_view> functions, bool is_known_io_wait);

// Whether a state of `thread_state` is an uninterruptible sleep.
inline bool IsUninterruptible(std::string_view state) { return state.starts_with('D'); }

// Visits each row of `thread_states` that is such a sleep and has a stack with names.
void ForEachBlockedStack(const TraceModel& trace,
                         const std::function<void(uint32_t state, const BlockReason&)>& visit);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_STALLS_BLOCKED_STACKS_H_
