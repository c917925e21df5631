#include "test/bench/queries.h"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>

#include "base/files.h"
#include "formats/event_format.h"
#include "test/bench/child.h"
#include "test/or_throw.h"

namespace tracerd {

namespace fs = std::filesystem;

namespace {

std::string DumpWith(int cpus) {
  std::string path = fmt::format("dump-{}", cpus);
  if (fs::exists(path)) return path;
  if (!fs::exists("dump")) {
    const Load load = MemoryLoad();
    Child("dump", fmt::format("tracerd dump ./dump -b 160mb {} -- {}", fmt::join(load.events, " "),
                              load.workloads[0]))
        .Wait();
  }
  fs::create_directory(path);
  fs::copy("dump/events", path + "/events", fs::copy_options::recursive);
  const size_t page_size =
      OrThrow(ParsePageLayout(OrThrow(ReadFile(path + "/events/header_page")))).page_size;
  // A page at a time: children inherit this process's peak memory.
  std::ifstream pages("dump/per_cpu/cpu0/trace_pipe_raw");
  std::vector<std::ofstream> shares;
  for (int cpu = 0; cpu < cpus; ++cpu) {
    const std::string directory = fmt::format("{}/per_cpu/cpu{}", path, cpu);
    fs::create_directories(directory);
    shares.emplace_back(directory + "/trace_pipe_raw");
  }
  std::string page(page_size, '\0');
  for (size_t next = 0; pages.read(page.data(), std::ssize(page)); ++next)
    shares[next % cpus] << page;
  return path;
}

}  // namespace

std::string MemoryTrace(const Programs& programs, int pages) {
  std::string path = fmt::format("memory-{}{}.pftrace", pages, programs.suffix);
  if (!fs::exists(path)) {
    MeasureRecording({Recorder::Kind::kTracerd, programs.tracerd}, MemoryLoad(pages));
    fs::rename(kRecordedTrace, path);
  }
  return path;
}

std::string SchedTrace() {
  std::string path = "stalls.pftrace";
  if (!fs::exists(path)) {
    Child("stalls", fmt::format("tracerd -q stalls -o {} -- {}", path, SchedLoad().workloads[0]))
        .Wait();
  }
  return path;
}

std::string MemoryTraceDat(const std::string& trace_cmd) {
  constexpr const char* kPath = "memory.dat";
  if (!fs::exists(kPath)) {
    MeasureRecording({Recorder::Kind::kTraceCmd, trace_cmd}, MemoryLoad());
    fs::rename(kRecordedTrace, kPath);
  }
  return kPath;
}

Figures MeasureCommand(const std::string& command) {
  // A virtual machine's host takes idle memory back, and the first to touch it again pays for that.
  const Cost first = Child("first", command).Wait();
  const Cost cost = Child("command", command).Wait(true);
  return {{"seconds", cost.seconds},
          {"first_seconds", first.seconds},
          {"peak_mib", cost.peak_mib},
          {"anon_mib", cost.peak_anonymous_mib}};
}

Figures MeasureReport(const Programs& programs) {
  Figures figures =
      MeasureCommand(programs.tracerq + " report -o report.html " + MemoryTrace(programs));
  figures["page_mb"] = fs::file_size("report.html") / 1e6;
  return figures;
}

Figures MeasureReplay(const Programs& programs, int cpus) {
  const std::string dump = DumpWith(cpus);
  fs::remove(kRecordedTrace);
  const Cost cost = Child("replay", fmt::format("{} 'kmem/*' -o {} --tracefs {}", programs.tracerd,
                                                kRecordedTrace, dump))
                        .Wait();
  const double events = NumberFrom(fmt::format(
      "tracerq query --format csv {} 'select count(*) from ftrace_event'", kRecordedTrace));
  return {{"events", events}, {"cpu_ns", cost.cpu_seconds * 1e9 / events}};
}

}  // namespace tracerd
