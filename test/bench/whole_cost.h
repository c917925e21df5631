// What a preset costs in all: the recorder's CPU time, and the workload's in tracepoints.

#ifndef TRACERD_TEST_BENCH_WHOLE_COST_H_
#define TRACERD_TEST_BENCH_WHOLE_COST_H_

#include <string>

#include "test/bench/recorders.h"

namespace tracerd {

// Shell commands.
std::string UnpacedMemoryWorkload();
std::string ParallelBuildWorkload();

// These three are only for tracerd and Perfetto.
std::string CommandForPreset(const Recorder& recorder);
Figures MeasureWholeCost(const Recorder& recorder, const std::string& workload);
// The same, from the workload's CPU time with and without the recorder. A profile cannot see the
// scheduler's tracepoints, which run with interrupts off.
Figures MeasureAddedCost(const Recorder& recorder, const std::string& workload);
Figures MeasureIdleMachine(const Recorder& recorder);

}  // namespace tracerd

#endif  // TRACERD_TEST_BENCH_WHOLE_COST_H_
