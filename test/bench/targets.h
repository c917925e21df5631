// Prints the medians as they come, and then each target beside what was measured.

#ifndef TRACERD_TEST_BENCH_TARGETS_H_
#define TRACERD_TEST_BENCH_TARGETS_H_

#include <benchmark/benchmark.h>

#include <map>
#include <string>

#include "test/bench/recorders.h"

namespace tracerd {

class TargetReporter : public benchmark::ConsoleReporter {
 public:
  TargetReporter() : ConsoleReporter(OO_None) {}
  void ReportRuns(const std::vector<Run>& runs) override;
  void Finalize() override;

 private:
  std::map<std::string, Figures> medians_;
};

}  // namespace tracerd

#endif  // TRACERD_TEST_BENCH_TARGETS_H_
