#include "test/bench/ratios.h"

#include <fmt/format.h>

namespace tracerd {
namespace {

// A figure of one benchmark, to be divided by the same figure of another.
struct Ratio {
  const char* figure;
  const char* benchmark;
  const char* base;
};

constexpr Ratio kRatios[] = {
    {"whole_s", "whole/memory/tracerd", "whole/memory/perfetto"},
    {"whole_s", "whole/memory/no-pages", "whole/memory/perfetto"},
    {"whole_s", "whole/memory/history", "whole/memory/perfetto"},
    {"start_and_stop_s", "whole/memory/tracerd", "whole/memory/perfetto"},
    {"requests_per_s", "server/tracerd", "server/none"},
    {"requests_per_s", "server/history", "server/none"},
    {"p99_us", "server/tracerd", "server/none"},
    {"p99_us", "server/history", "server/none"},
    {"whole_s", "whole/build/history", "whole/build/perfetto"},
    {"whole_s", "whole/build/tracerd", "whole/build/perfetto"},
    {"whole_s", "whole/build/stacks", "whole/build/tracerd"},
    {"whole_s", "whole/sched/stalls", "whole/sched/stalls-no-bpf"},
    {"pair_ns", "heap/tracerd", "heap/empty"},
    {"file_mib", "whole/memory/tracerd", "whole/memory/perfetto"},
    {"file_mib", "whole/build/tracerd", "whole/build/perfetto"},
    {"cpu_ns", "memory/read", "memory/floor"},
    {"cpu_ns", "memory/mmap", "memory/floor"},
    {"cpu_ns", "memory/read", "memory/perfetto"},
    {"cpu_ns", "memory/read", "memory/trace-cmd"},
    {"cpu_ns", "sched/read", "sched/perfetto"},
    {"cpu_ns", "sched/read", "sched/trace-cmd"},
    {"cpu_ns", "memory/zstd", "memory/perfetto-zstd"},
    {"cpu_ns", "sched/zstd", "sched/perfetto-zstd"},
    {"bytes", "memory/zstd", "memory/perfetto-zstd"},
    {"bytes", "sched/zstd", "sched/perfetto-zstd"},
    {"start_ms", "memory/read", "memory/perfetto"},
    {"workload_s", "unpaced/read", "unpaced/none"},
    {"workload_s", "unpaced/perfetto", "unpaced/none"},
    {"workload_s", "unpaced/trace-cmd", "unpaced/none"},
    {"seconds", "load/tracerq", "load/perfetto"},
    {"first_seconds", "load/tracerq", "load/perfetto"},
    {"peak_mib", "load/tracerq", "load/perfetto"},
    {"seconds", "group/tracerq", "group/perfetto"},
    {"seconds", "text/tracerq", "text/perfetto"},
    {"seconds", "dat/tracerq", "dat/trace-cmd"},
    {"seconds", "load/tenfold", "load/tracerq"},
    {"seconds", "report", "load/tracerq"},
    {"seconds", "stalls/report", "stalls/load"},
    {"seconds", "many/day", "many/tenth-of-a-day"},
    {"peak_mib", "many/week", "many/day"},
    {"seconds", "many/one-core", "many/two-cores"},
    {"seconds", "now/tracerq", "now/smem"},
    {"seconds", "now/tenfold", "now/tracerq"},
    {"cpu_ns", "replay/256", "replay/2"},
};

int DigitsAfterPoint(double value) {
  if (value < 1) return 3;
  return value < 100 ? 2 : 0;
}

}  // namespace

void RatioReporter::ReportRuns(const std::vector<Run>& runs) {
  for (const Run& run : runs) {
    if (run.aggregate_name != "median" && run.repetitions > 1 && !run.error_occurred) continue;
    const std::string& name = run.run_name.function_name;
    std::string line = fmt::format("{:26}{}", name, run.error_message);
    for (const auto& [figure, counter] : run.counters) {
      medians_[name][figure] = counter.value;
      line += fmt::format(" {}={:.{}f}", figure, counter.value, DigitsAfterPoint(counter.value));
    }
    GetOutputStream() << line << std::endl;
  }
}

void RatioReporter::Finalize() {
  GetOutputStream() << '\n';
  for (const Ratio& ratio : kRatios) PrintRatio(ratio.figure, ratio.benchmark, ratio.base);
  for (const auto& [benchmark, figures] : medians_) {
    for (const auto& [figure, value] : figures)
      PrintRatio(figure, benchmark, benchmark + kBaselineSuffix);
  }
}

void RatioReporter::PrintRatio(const std::string& figure, const std::string& benchmark,
                               const std::string& base) {
  if (!medians_.contains(benchmark) || !medians_.contains(base)) return;
  const double ours = medians_.at(benchmark).at(figure);
  const double theirs = medians_.at(base).at(figure);
  // Lost events and wake-ups are usually zero.
  const std::string ratio =
      theirs == 0 ? fmt::format("{} : 0", ours) : fmt::format("{:.3f}", ours / theirs);
  GetOutputStream() << fmt::format("{:17}{:46}{:>8}\n", figure, benchmark + " : " + base, ratio);
}

}  // namespace tracerd
