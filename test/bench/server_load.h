// What a recording costs a real server: Redis, filling with values as fast as its client can send.

#ifndef TRACERD_TEST_BENCH_SERVER_LOAD_H_
#define TRACERD_TEST_BENCH_SERVER_LOAD_H_

#include "test/bench/recorders.h"

namespace tracerd {

// Its throughput and the 99th percentile of its latency, under tracerd or under no recorder.
Figures MeasureServer(const Recorder& recorder);

}  // namespace tracerd

#endif  // TRACERD_TEST_BENCH_SERVER_LOAD_H_
