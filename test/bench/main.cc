// Measures tracerd and tracerq beside the floor, any peers and an earlier version of themselves.
// docs/performance.md has the method.

#include <fmt/format.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <CLI/CLI.hpp>
#include <filesystem>
#include <functional>

#include "test/bench/heap_cost.h"
#include "test/bench/many_files.h"
#include "test/bench/present.h"
#include "test/bench/queries.h"
#include "test/bench/ratios.h"
#include "test/bench/server_load.h"
#include "test/bench/whole_cost.h"

namespace tracerd {
namespace {

namespace fs = std::filesystem;
using Kind = Recorder::Kind;

// Quoted for the shell.
constexpr const char* kCountSql = "\"select count(*) from ftrace_event\"";
constexpr const char* kGroupSql =
    "\"select extract_arg(arg_set_id, 'gfp_flags'), count(*) from ftrace_event where name = "
    "'mm_page_alloc' group by 1\"";

std::map<std::string, Load> PacedLoads() {
  return {{"memory", MemoryLoad()}, {"sched", SchedLoad()}};
}

Load UnpacedLoad() { return MemoryLoad(1'000'000, 0); }

Recorder WithDefaultBuffers(Recorder recorder) {
  recorder.has_default_buffers = true;
  return recorder;
}

Recorder WithHistoryPreset() {
  return {.kind = Kind::kTracerd, .program = "tracerd", .preset = "history.pbtxt"};
}

constexpr const char* kUnpacedSched = "workload sched 600000 0 0";

Recorder WithStallsPreset(const std::string& flags) {
  return {.kind = Kind::kTracerd, .program = "tracerd", .flags = flags, .preset = "stalls.pbtxt"};
}

void Add(const std::string& name, const std::function<Figures()>& measure) {
  benchmark::RegisterBenchmark(name.c_str(), [measure](benchmark::State& state) {
    // The benchmark is a subreaper, and an earlier run's crowd must not stay as zombies.
    while (wait(nullptr) > 0) continue;
    try {
      for ([[maybe_unused]] auto _ : state) {
        for (const auto& [figure, value] : measure()) state.counters[figure] = value;
      }
    } catch (const std::exception& error) {
      state.SkipWithError(error.what());
    }
  })->Iterations(1);
}

// Measures the recorder under one load. A peer that was not given is left out.
void AddRecording(const std::string& name, const Recorder& recorder, const Load& load) {
  if (!recorder.program.empty()) Add(name, [=] { return MeasureRecording(recorder, load); });
}

void AddOwnRecordings(const Programs& programs) {
  const std::string& suffix = programs.suffix;
  const Recorder read{Kind::kTracerd, programs.tracerd, "--reader read"};
  const Recorder mmap{Kind::kTracerd, programs.tracerd, "--reader mmap"};
  const Recorder zstd{.kind = Kind::kTracerd, .program = programs.tracerd, .compresses = true};
  for (const auto& [name, load] : PacedLoads()) {
    AddRecording(fmt::format("{}/read{}", name, suffix), read, load);
    AddRecording(fmt::format("{}/mmap{}", name, suffix), mmap, load);
    AddRecording(fmt::format("{}/zstd{}", name, suffix), zstd, load);
  }
  AddRecording("unpaced/read" + suffix, read, UnpacedLoad());
  AddRecording("every-core/read" + suffix, WithDefaultBuffers(read), OnEveryCore());
  Add("idle" + suffix, [=] { return MeasureIdleService(programs); });
  for (const int cpus : {2, 256})
    Add(fmt::format("replay/{}{}", cpus, suffix), [=] { return MeasureReplay(programs, cpus); });
}

void AddOtherRecordings(const Peers& peers) {
  const Recorder perfetto{Kind::kPerfetto, peers.tracebox};
  const Recorder perfetto_zstd{
      .kind = Kind::kPerfetto, .program = peers.tracebox, .compresses = true};
  const Recorder trace_cmd{Kind::kTraceCmd, peers.trace_cmd};
  for (const auto& [name, load] : PacedLoads()) {
    AddRecording(name + "/floor", {Kind::kFloor, "floor"}, load);
    AddRecording(name + "/perfetto", perfetto, load);
    AddRecording(name + "/perfetto-zstd", perfetto_zstd, load);
    AddRecording(name + "/trace-cmd", trace_cmd, load);
  }
  AddRecording("unpaced/none", {Kind::kNone, "none"}, UnpacedLoad());
  AddRecording("unpaced/perfetto", perfetto, UnpacedLoad());
  AddRecording("unpaced/trace-cmd", trace_cmd, UnpacedLoad());
  AddRecording("every-core/perfetto", WithDefaultBuffers(perfetto), OnEveryCore());
}

void AddWholeCosts(const Peers& peers) {
  const std::map<std::string, Recorder> recorders = {
      {"tracerd", {Kind::kTracerd, "tracerd"}},
      {"no-pages", {Kind::kTracerd, "tracerd", "--page-sample off"}},
      {"history", WithHistoryPreset()},
      {"perfetto", {Kind::kPerfetto, peers.tracebox}}};
  for (const auto& [name, recorder] : recorders) {
    if (recorder.program.empty()) continue;
    Add("whole/memory/" + name,
        [recorder = recorder] { return MeasureWholeCost(recorder, UnpacedMemoryWorkload()); });
    if (name == "no-pages") continue;
    Add("whole/build/" + name,
        [recorder = recorder] { return MeasureWholeCost(recorder, ParallelBuildWorkload()); });
  }
  Add("whole/build/stacks", [] {
    return MeasureWholeCost({Kind::kTracerd, "tracerd", "--stacks"}, ParallelBuildWorkload());
  });
  Add("whole/sched/stalls", [] { return MeasureAddedCost(WithStallsPreset(""), kUnpacedSched); });
  Add("whole/sched/stalls-no-bpf",
      [] { return MeasureAddedCost(WithStallsPreset("--no-bpf"), kUnpacedSched); });
  Add("heap/none", [] { return MeasureHeapProbes(HeapProbes::kNone); });
  Add("heap/empty", [] { return MeasureHeapProbes(HeapProbes::kEmpty); });
  Add("heap/tracerd", [] { return MeasureHeapProbes(HeapProbes::kTracerd); });
  Add("whole/idle/tracerd", [] {
    return MeasureIdleMachine({Kind::kTracerd, "tracerd", "--compress zstd"});
  });
  Add("whole/idle/history", [] { return MeasureIdleMachine(WithHistoryPreset()); });
}

void AddServer() {
  Add("server/none", [] { return MeasureServer({Kind::kNone}); });
  Add("server/tracerd", [] { return MeasureServer({Kind::kTracerd, "tracerd"}); });
  Add("server/history", [] { return MeasureServer(WithHistoryPreset()); });
}

// The path of a trace that `programs` recorded takes the place of {} in the command.
void AddQuery(const std::string& name, const Programs& programs, const std::string& command,
              int pages = 1'000'000) {
  Add(name + programs.suffix, [=] {
    return MeasureCommand(fmt::format(fmt::runtime(command), MemoryTrace(programs, pages)));
  });
}

void AddOwnQueries(const Programs& programs) {
  const std::string query = programs.tracerq + " query {} ";
  AddQuery("load/tracerq", programs, query + kCountSql);
  AddQuery("load/tenfold", programs, query + kCountSql, 10'000'000);
  AddQuery("group/tracerq", programs, query + kGroupSql);
  AddQuery("text/tracerq", programs, programs.tracerq + " text {}");
  Add("report" + programs.suffix, [=] { return MeasureReport(programs); });
}

void AddStallReport() {
  Add("stalls/load",
      [] { return MeasureCommand(fmt::format("tracerq query {} {}", SchedTrace(), kCountSql)); });
  Add("stalls/report",
      [] { return MeasureCommand("tracerq stalls -o stalls.html " + SchedTrace()); });
}

void AddManyFiles() {
  Add("many/tenth-of-a-day", [] { return MeasureSeriesReport(144); });
  Add("many/day", [] { return MeasureSeriesReport(1440); });
  Add("many/week", [] { return MeasureSeriesReport(7 * 1440); });
  Add("many/one-core", [] { return MeasureFleetReport(1); });
  Add("many/two-cores", [] { return MeasureFleetReport(2); });
}

void AddPresent() {
  Add("now/tracerq", [] { return MeasureBesideCrowd("tracerq now", 1); });
  Add("now/tenfold", [] { return MeasureBesideCrowd("tracerq now", 10); });
  Add("now/smem", [] { return MeasureBesideCrowd("smem -t", 1); });
}

void AddPerfettosQueries(const std::string& trace_processor) {
  const std::string query = trace_processor + " {} -Q ";
  AddQuery("load/perfetto", Programs(), query + kCountSql);
  AddQuery("group/perfetto", Programs(), query + kGroupSql);
  AddQuery("text/perfetto", Programs(), query + "'select to_ftrace(id) from ftrace_event'");
}

void AddTraceDatPrinting(const std::string& trace_cmd) {
  Add("dat/tracerq", [=] { return MeasureCommand("tracerq text " + MemoryTraceDat(trace_cmd)); });
  Add("dat/trace-cmd",
      [=] { return MeasureCommand(trace_cmd + " report " + MemoryTraceDat(trace_cmd)); });
}

void AddBenchmarks(const Peers& peers, const std::string& baseline_directory) {
  std::vector<Programs> versions = {Programs()};
  if (!baseline_directory.empty())
    versions.push_back(
        {kBaselineSuffix, baseline_directory + "/tracerd", baseline_directory + "/tracerq"});
  for (const Programs& programs : versions) {
    AddOwnRecordings(programs);
    AddOwnQueries(programs);
  }
  AddStallReport();
  AddOtherRecordings(peers);
  AddWholeCosts(peers);
  AddServer();
  if (!peers.trace_cmd.empty()) AddTraceDatPrinting(peers.trace_cmd);
  AddManyFiles();
  AddPresent();
  if (!peers.trace_processor.empty()) AddPerfettosQueries(peers.trace_processor);
}

// Mounts tracefs, and hides /run: a service with its socket there would do the recording,
// uncounted.
bool EnterOwnMountNamespace() {
  return unshare(CLONE_NEWNS) == 0 &&
         mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
         mount("none", "/run", "tmpfs", 0, "mode=755") == 0 &&
         (fs::exists("/sys/kernel/tracing/events") ||
          mount("none", "/sys/kernel/tracing", "tracefs", 0, nullptr) == 0);
}

int RunBenchmarks(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  Peers peers;
  std::string baseline;
  CLI::App app("Google Benchmark's flags work too, such as --benchmark_filter=memory/.");
  app.add_option("--tracebox", peers.tracebox, "Perfetto's recorder")->check(CLI::ExistingFile);
  app.add_option("--trace-processor", peers.trace_processor, "Perfetto's trace_processor_shell")
      ->check(CLI::ExistingFile);
  app.add_option("--trace-cmd", peers.trace_cmd)->check(CLI::ExistingFile);
  app.add_option("--baseline", baseline, "A directory with another version's tracerd and tracerq")
      ->check(CLI::ExistingDirectory);
  CLI11_PARSE(app, argc, argv);
  for (std::string* path : {&peers.tracebox, &peers.trace_processor, &peers.trace_cmd, &baseline}) {
    if (!path->empty()) *path = fs::absolute(*path);
  }

  if (!EnterOwnMountNamespace()) {
    std::perror("the benchmark needs root and a kernel with tracefs");
    return 1;
  }
  unsetenv("TRACERD_SOCKET");
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const std::string built =
      fs::canonical("/proc/self/exe").parent_path().parent_path().parent_path();
  setenv(
      "PATH",
      fmt::format("{0}/daemon:{0}/analysis:{0}/test:{0}/test/bench:{1}", built, std::getenv("PATH"))
          .c_str(),
      1);
  std::string directory = fs::temp_directory_path() / "tracerd-bench-XXXXXX";
  fs::current_path(mkdtemp(directory.data()));

  AddBenchmarks(peers, baseline);
  RatioReporter reporter;
  benchmark::RunSpecifiedBenchmarks(&reporter);
  fs::remove_all(directory);
  return 0;
}

}  // namespace
}  // namespace tracerd

int main(int argc, char** argv) { return tracerd::RunBenchmarks(argc, argv); }
