// What the events tracerd/long_call and tracerd/exchange say about threads' sleeps.
//
// An idle thread sleeps in the same calls as one that is held up. So a sleep is taken for a stall
// only where it can be nothing else: in a write, on an rwlock, or on Python's lock. The others only
// get the call's name, unless they lie between a request and its reply.

#ifndef TRACERD_ANALYSIS_STALLS_CALL_EPISODES_H_
#define TRACERD_ANALYSIS_STALLS_CALL_EPISODES_H_

#include "analysis/stalls/episodes.h"

namespace tracerd {

// Fills in each thread's `calls`, `kernel_work`, `replies` and `served`, and names the files of its
// `syncs`.
void AddCallEpisodes(const TraceModel& trace, StringPool* details, Episodes* episodes);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_STALLS_CALL_EPISODES_H_
