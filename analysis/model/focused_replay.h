// ReplayMemory, for the part of a trace that is in focus.

#ifndef TRACERD_ANALYSIS_MODEL_FOCUSED_REPLAY_H_
#define TRACERD_ANALYSIS_MODEL_FOCUSED_REPLAY_H_

#include "analysis/model/memory_replay.h"

namespace tracerd {

// Each process that is alive when the focus begins is first seen then, with what it held.
void ReplayMemoryInFocus(const TraceModel& trace, const HoldingHandler& on_change);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_FOCUSED_REPLAY_H_
