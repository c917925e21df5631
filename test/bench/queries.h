// Reading traces and dumps. Each input is recorded when it is first needed.

#ifndef TRACERD_TEST_BENCH_QUERIES_H_
#define TRACERD_TEST_BENCH_QUERIES_H_

#include <string>

#include "test/bench/recorders.h"

namespace tracerd {

// The path of a trace of the memory load, with three events for each page.
std::string MemoryTrace(int pages);

Figures MeasureCommand(const std::string& command);
Figures MeasureReport();
// The same pages, dealt out to so many CPUs.
Figures MeasureReplay(int cpus);

}  // namespace tracerd

#endif  // TRACERD_TEST_BENCH_QUERIES_H_
