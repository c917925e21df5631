// What `--heap` costs a process, beside probes that do nothing.

#ifndef TRACERD_TEST_BENCH_HEAP_COST_H_
#define TRACERD_TEST_BENCH_HEAP_COST_H_

#include "test/bench/recorders.h"

namespace tracerd {

enum class HeapProbes { kNone, kEmpty, kTracerd };

// `pair_ns` is the CPU time of one malloc and its free. With tracerd, the recorder's is
// added, and `said_ns` is what its summary has made of it.
Figures MeasureHeapProbes(HeapProbes probes);

}  // namespace tracerd

#endif  // TRACERD_TEST_BENCH_HEAP_COST_H_
