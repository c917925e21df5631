// Measures tracerd and tracerq beside the floor and any peers. docs/performance.md has the method.

#include <fmt/format.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>

#include <CLI/CLI.hpp>
#include <filesystem>
#include <functional>

#include "test/bench/queries.h"
#include "test/bench/targets.h"

namespace tracerd {
namespace {

namespace fs = std::filesystem;
using Kind = Recorder::Kind;

void Add(const std::string& name, const std::function<Figures()>& measure) {
  benchmark::RegisterBenchmark(name.c_str(), [measure](benchmark::State& state) {
    try {
      for ([[maybe_unused]] auto _ : state) {
        for (const auto& [figure, value] : measure()) state.counters[figure] = value;
      }
    } catch (const std::exception& error) {
      state.SkipWithError(error.what());
    }
  })->Iterations(1);
}

void AddRecordings(const Peers& peers) {
  const std::map<std::string, Recorder> recorders = {
      {"none", {Kind::kNone, "none"}},
      {"floor", {Kind::kFloor, "floor"}},
      {"read", {Kind::kTracerd, "tracerd", "--reader read"}},
      {"mmap", {Kind::kTracerd, "tracerd", "--reader mmap"}},
      {"zstd", {Kind::kTracerd, "tracerd", "", true}},
      {"perfetto", {Kind::kPerfetto, peers.tracebox}},
      {"perfetto-zstd", {Kind::kPerfetto, peers.tracebox, "", true}},
      {"trace-cmd", {Kind::kTraceCmd, peers.trace_cmd}},
  };
  const auto add = [&](const std::string& load_name, const Load& load,
                       const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      Recorder recorder = recorders.at(name);
      recorder.has_default_buffers = load_name == "every-core";
      if (!recorder.program.empty())
        Add(load_name + "/" + name, [=] { return MeasureRecording(recorder, load); });
    }
  };
  const std::vector<std::string> all = {"floor",    "read",          "mmap",     "zstd",
                                        "perfetto", "perfetto-zstd", "trace-cmd"};
  add("memory", MemoryLoad(), all);
  add("sched", SchedLoad(), all);
  add("unpaced", MemoryLoad(1'000'000, 0), {"none", "read", "perfetto", "trace-cmd"});
  add("every-core", OnEveryCore(), {"read", "perfetto"});
  Add("idle", MeasureIdleService);
}

void AddQueries(const Peers& peers) {
  // The trace's path takes the place of {}.
  const auto add = [](const std::string& name, const std::string& command, int pages = 1'000'000) {
    Add(name,
        [=] { return MeasureCommand(fmt::format(fmt::runtime(command), MemoryTrace(pages))); });
  };
  const std::string first = "\"select count(*) from ftrace_event\"";
  const std::string group =
      "\"select extract_arg(arg_set_id, 'gfp_flags'), count(*) from ftrace_event where name = "
      "'mm_page_alloc' group by 1\"";
  add("load/tracerq", "tracerq query {} " + first);
  add("load/tenfold", "tracerq query {} " + first, 10'000'000);
  add("group/tracerq", "tracerq query {} " + group);
  add("text/tracerq", "tracerq text {}");
  if (!peers.trace_processor.empty()) {
    add("load/perfetto", peers.trace_processor + " {} -Q " + first);
    add("group/perfetto", peers.trace_processor + " {} -Q " + group);
    add("text/perfetto", peers.trace_processor + " {} -Q 'select to_ftrace(id) from ftrace_event'");
  }
  Add("report", MeasureReport);
  for (const int cpus : {2, 256})
    Add(fmt::format("replay/{}", cpus), [=] { return MeasureReplay(cpus); });
}

int RunBenchmarks(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  Peers peers;
  CLI::App app("Google Benchmark's flags work too, such as --benchmark_filter=memory/.");
  app.add_option("--tracebox", peers.tracebox, "Perfetto's recorder")->check(CLI::ExistingFile);
  app.add_option("--trace-processor", peers.trace_processor, "Perfetto's trace_processor_shell")
      ->check(CLI::ExistingFile);
  app.add_option("--trace-cmd", peers.trace_cmd)->check(CLI::ExistingFile);
  CLI11_PARSE(app, argc, argv);
  for (std::string* path : {&peers.tracebox, &peers.trace_processor, &peers.trace_cmd}) {
    if (!path->empty()) *path = fs::absolute(*path);
  }

  if (unshare(CLONE_NEWNS) != 0 ||
      mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
      (!fs::exists("/sys/kernel/tracing/events") &&
       mount("none", "/sys/kernel/tracing", "tracefs", 0, nullptr) != 0)) {
    std::perror("the benchmark needs root and a kernel with tracefs");
    return 1;
  }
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

  AddRecordings(peers);
  AddQueries(peers);
  TargetReporter reporter;
  benchmark::RunSpecifiedBenchmarks(&reporter);
  fs::remove_all(directory);
  return 0;
}

}  // namespace
}  // namespace tracerd

int main(int argc, char** argv) { return tracerd::RunBenchmarks(argc, argv); }
