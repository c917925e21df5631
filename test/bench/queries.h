// Reading traces and dumps. Each input is recorded when it is first needed.

#ifndef TRACERD_TEST_BENCH_QUERIES_H_
#define TRACERD_TEST_BENCH_QUERIES_H_

#include <string>

#include "test/bench/recorders.h"

namespace tracerd {

// The path of a trace of the memory load, with three events for each page. Each version reads the
// trace that it recorded itself.
std::string MemoryTrace(const Programs& programs, int pages = 1'000'000);
// The same load, as trace-cmd records it.
std::string MemoryTraceDat(const std::string& trace_cmd);

// The path of a trace of the sched load, with the category `stalls`.
std::string SchedTrace();

Figures MeasureCommand(const std::string& command);
Figures MeasureReport(const Programs& programs);
// The same pages, dealt out to so many CPUs.
Figures MeasureReplay(const Programs& programs, int cpus);

}  // namespace tracerd

#endif  // TRACERD_TEST_BENCH_QUERIES_H_
