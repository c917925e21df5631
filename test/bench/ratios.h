// Prints the medians as they come, and at the end their ratios: to the floor, to the peers, and to
// the baseline.

#ifndef TRACERD_TEST_BENCH_RATIOS_H_
#define TRACERD_TEST_BENCH_RATIOS_H_

#include <benchmark/benchmark.h>

#include <map>
#include <string>

#include "test/bench/recorders.h"

namespace tracerd {

// Ends the name of a benchmark that runs the baseline's programs in place of this build's.
inline constexpr const char* kBaselineSuffix = "@baseline";

class RatioReporter : public benchmark::ConsoleReporter {
 public:
  RatioReporter() : ConsoleReporter(OO_None) {}
  void ReportRuns(const std::vector<Run>& runs) override;
  void Finalize() override;

 private:
  // Prints nothing unless both benchmarks have run.
  void PrintRatio(const std::string& figure, const std::string& benchmark, const std::string& base);

  std::map<std::string, Figures> medians_;
};

}  // namespace tracerd

#endif  // TRACERD_TEST_BENCH_RATIOS_H_
