#ifndef TRACERD_TEST_BENCH_PRESENT_H_
#define TRACERD_TEST_BENCH_PRESENT_H_

#include <string>

#include "test/bench/recorders.h"

namespace tracerd {

// Runs the command beside that many times 500 processes and 10,000 files on tmpfs.
Figures MeasureBesideCrowd(const std::string& command, int crowds);

}  // namespace tracerd

#endif  // TRACERD_TEST_BENCH_PRESENT_H_
