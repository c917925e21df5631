// Reports on many files. All are made from one minute of `tracerd memory` on this machine, with 500
// processes that sleep and one that starts a program twice a second.

#ifndef TRACERD_TEST_BENCH_MANY_FILES_H_
#define TRACERD_TEST_BENCH_MANY_FILES_H_

#include "test/bench/recorders.h"

namespace tracerd {

// One series with a file for each minute.
Figures MeasureSeriesReport(int minutes);
// Separate recordings, with tracerq held to so many CPUs.
Figures MeasureFleetReport(int cpus);

}  // namespace tracerd

#endif  // TRACERD_TEST_BENCH_MANY_FILES_H_
