#include "test/bench/targets.h"

#include <fmt/format.h>

#include <optional>

namespace tracerd {
namespace {

struct Target {
  const char* figure;
  const char* benchmark;
  // The figure is divided by this benchmark's, if there is one.
  const char* base;
  std::optional<double> most;
};

constexpr Target kTargets[] = {
    {"cpu_ns", "memory/read", "memory/floor", 3.5},
    {"cpu_ns", "memory/mmap", "memory/floor", {}},
    {"cpu_ns", "memory/read", "memory/perfetto", 0.25},
    {"cpu_ns", "memory/read", "memory/trace-cmd", {}},
    {"cpu_ns", "sched/read", "sched/perfetto", 0.4},
    {"cpu_ns", "sched/read", "sched/trace-cmd", {}},
    {"cpu_ns", "memory/zstd", "memory/perfetto-zstd", 0.5},
    {"cpu_ns", "sched/zstd", "sched/perfetto-zstd", 0.5},
    {"bytes", "memory/zstd", "memory/perfetto-zstd", 1.15},
    {"bytes", "sched/zstd", "sched/perfetto-zstd", 1.15},
    {"pss_mib", "memory/read", nullptr, 16},
    {"pss_mib", "sched/read", nullptr, 16},
    {"start_ms", "memory/read", "memory/perfetto", 0.5},
    {"lost", "memory/read", nullptr, 0},
    {"lost", "every-core/read", nullptr, 0},
    {"workload_s", "unpaced/read", "unpaced/none", {}},
    {"workload_s", "unpaced/perfetto", "unpaced/none", {}},
    {"workload_s", "unpaced/trace-cmd", "unpaced/none", {}},
    {"pss_mib", "idle", nullptr, 5},
    {"wakeups", "idle", nullptr, 0},
    {"seconds", "load/tracerq", "load/perfetto", 0.2},
    {"peak_mib", "load/tracerq", "load/perfetto", 0.4},
    {"seconds", "group/tracerq", "group/perfetto", 0.3},
    {"seconds", "text/tracerq", "text/perfetto", 0.3},
    {"seconds", "load/tenfold", "load/tracerq", 12},
    {"anon_mib", "load/tenfold", nullptr, 512},
    {"seconds", "report", "load/tracerq", 2},
    {"page_mb", "report", nullptr, 2},
    {"cpu_ns", "replay/256", "replay/2", 1.5},
};

}  // namespace

void TargetReporter::ReportRuns(const std::vector<Run>& runs) {
  for (const Run& run : runs) {
    if (run.aggregate_name != "median" && run.repetitions > 1 && !run.error_occurred) continue;
    const std::string& name = run.run_name.function_name;
    std::string line = fmt::format("{:22}{}", name, run.error_message);
    for (const auto& [figure, counter] : run.counters) {
      medians_[name][figure] = counter.value;
      line += fmt::format(" {}={:.{}f}", figure, counter.value, counter.value < 100 ? 2 : 0);
    }
    GetOutputStream() << line << std::endl;
  }
}

void TargetReporter::Finalize() {
  GetOutputStream() << '\n';
  for (const auto& [figure, benchmark, base, most] : kTargets) {
    if (!medians_.contains(benchmark) || (base != nullptr && !medians_.contains(base))) continue;
    const double value =
        medians_[benchmark][figure] / (base == nullptr ? 1 : medians_[base][figure]);
    GetOutputStream() << fmt::format(
        "{:11}{:42}{:7.2f}  {}\n", figure,
        base == nullptr ? benchmark : fmt::format("{} : {}", benchmark, base), value,
        most ? fmt::format("{} at most {}", value <= *most ? "meets" : "MISSES", *most) : "");
  }
}

}  // namespace tracerd
