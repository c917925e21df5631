// How each process ended. One that finishes its work has given back all that it took, so it has not
// leaked, however it grew.

#ifndef TRACERD_ANALYSIS_MODEL_PROCESS_FATE_H_
#define TRACERD_ANALYSIS_MODEL_PROCESS_FATE_H_

#include <string_view>
#include <vector>

#include "analysis/model/trace_model.h"

namespace tracerd {

enum class Fate {
  kRunning,   // When the trace ended.
  kFinished,  // It exited, and no signal was seen to end it.
  kStopped,   // By a signal, even if it caught that and exited in good order.
  kKilledForMemory,
};

std::string_view NameOf(Fate fate);

// By upid.
std::vector<Fate> FindFates(const TraceModel& trace);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_PROCESS_FATE_H_
