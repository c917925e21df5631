#include "test/bench/many_files.h"

#include <fmt/format.h>

#include <filesystem>

#include "test/bench/child.h"
#include "test/bench/queries.h"

namespace tracerd {
namespace {

std::string RecordedMinute() {
  std::string path = "minute.0002.pftrace";
  if (std::filesystem::exists(path)) return path;
  const Child crowd("crowd", "hog count-of-processes 500");
  const Child churn("churn", "sh -c 'while sleep 0.5; do :; done'");
  Child("minute", "tracerd memory -o minute.pftrace --rotate-time 60s -t 125s").Wait();
  return path;
}

// `kind` is as for repeat_file. Returns the directory.
std::string Repeated(const std::string& kind, int count) {
  std::string directory = fmt::format("{}-{}", kind, count);
  if (!std::filesystem::exists(directory)) {
    Child("repeat",
          fmt::format("repeat_file {} {} {} {}", kind, RecordedMinute(), count, directory))
        .Wait();
  }
  return directory;
}

}  // namespace

Figures MeasureSeriesReport(int minutes) {
  return MeasureCommand("tracerq report -o report.html " + Repeated("series", minutes));
}

Figures MeasureFleetReport(int cpus) {
  return MeasureCommand(
      fmt::format("taskset -c 0-{} tracerq report {}", cpus - 1, Repeated("hosts", 200)));
}

}  // namespace tracerd
