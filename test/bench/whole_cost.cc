#include "test/bench/whole_cost.h"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "base/files.h"
#include "base/strings.h"
#include "test/bench/running_recorder.h"
#include "test/or_throw.h"

namespace tracerd {
namespace {

constexpr double kMebibyte = 1 << 20;
constexpr int kNanosPerSample = 500'000;
constexpr int kSecondsToSettle = 3;

// tools/bench.sh sets it.
std::string ProjectDirectory() {
  const char* const directory = std::getenv("TRACERD_PROJECT");
  if (directory == nullptr) throw std::runtime_error("TRACERD_PROJECT is not set");
  return directory;
}

// Perfetto gets it without tracerd's own fields, and with RSS by name, since there is no atrace.
std::string MemoryConfigFor(const Recorder& recorder) {
  std::string preset = OrThrow(ReadFile(ProjectDirectory() + "/config/" + recorder.preset));
  if (recorder.kind == Recorder::Kind::kTracerd) return preset;
  // With its default of 5 s, the buffer would wrap before it is written.
  std::string config = "file_write_period_ms: 250\n";
  for (const std::string_view line : Split(preset, "\n")) {
    const auto has = [&](std::string_view part) { return line.find(part) != std::string::npos; };
    if (has("optional_ftrace_events") || has("tracerd.memory")) continue;
    config += has("atrace_categories") ? "ftrace_events: \"kmem/rss_stat\"" : line;
    config += '\n';
  }
  return config;
}

// Of the profile's samples, which blank lines part, those whose stack passes through a tracepoint.
double SecondsInTracepoints() {
  const double samples = NumberFrom(
      "sh -c \"perf script -i profile -F ip,sym | awk -v RS= "
      "'/trace_event_raw_event_|__traceiter_|bpf_trace_|bpf_prog_/ { n++ } END { print n + 0 }'\"");
  return samples * kNanosPerSample / 1e9;
}

double RingsMib() {
  return NumberFrom(
      "sh -c \"cat /sys/kernel/tracing/instances/tracerd-*/buffer_total_size_kb | "
      "awk '{ kb += \\$1 } END { print kb / 1024 }'\"");
}

}  // namespace

std::string CommandForPreset(const Recorder& recorder) {
  OrThrow(WriteFile("config.pbtxt", MemoryConfigFor(recorder)));
  return fmt::format("{} --txt -c config.pbtxt -o {} {}", recorder.program, kRecordedTrace,
                     recorder.flags);
}

std::string UnpacedMemoryWorkload() { return "workload memory 10000000 0 0"; }

std::string ParallelBuildWorkload() {
  return fmt::format(
      "sh -c 'cd \"$TRACERD_PROJECT\" && ls base/*.cc formats/*.cc | "
      "xargs -n 1 -P {} g++ -std=c++20 -O2 -I. -c -o /dev/null'",
      std::thread::hardware_concurrency());
}

Figures MeasureAddedCost(const Recorder& recorder, const std::string& workload) {
  const double untraced_seconds = Child("workload", workload).Wait().cpu_seconds;
  RunningRecorder running(recorder.kind, CommandForPreset(recorder), "sched/sched_switch");
  const double cpu_before = running.child().CpuSecondsSoFar();
  const double traced_seconds = Child("workload", workload).Wait().cpu_seconds;
  // For the last events.
  usleep(500'000);
  Figures figures = {{"recorder_s", running.child().CpuSecondsSoFar() - cpu_before},
                     {"added_s", traced_seconds - untraced_seconds}};
  running.child().Stop(SIGTERM);
  figures["whole_s"] = figures["recorder_s"] + figures["added_s"];
  figures["percent_of_workload"] = 100 * figures["whole_s"] / untraced_seconds;
  figures["lost"] = CountLostEvents();
  return figures;
}

Figures MeasureWholeCost(const Recorder& recorder, const std::string& workload) {
  RunningRecorder running(recorder.kind, CommandForPreset(recorder), "kmem/rss_stat");
  sleep(kSecondsToSettle);
  const double cpu_before = running.child().CpuSecondsSoFar();
  Child("workload",
        fmt::format("perf record -q -e cpu-clock -c {} -g --kernel-callchains -o profile -- {}",
                    kNanosPerSample, workload))
      .Wait();
  // For the last events.
  usleep(500'000);
  Figures figures = {{"recorder_s", running.child().CpuSecondsSoFar() - cpu_before}};
  if (recorder.kind == Recorder::Kind::kTracerd)
    figures["memory_mib"] = running.child().PssMib() + running.child().BpfMapsMib() + RingsMib();
  figures["start_and_stop_s"] = running.child().Stop(SIGTERM).cpu_seconds - figures["recorder_s"];
  figures["tracepoints_s"] = SecondsInTracepoints();
  figures["whole_s"] = figures["recorder_s"] + figures["tracepoints_s"];
  const double workload_seconds =
      NumberFrom("sh -c 'perf script -i profile -F period -G | wc -l'") * kNanosPerSample / 1e9;
  figures["percent_of_workload"] =
      100 * figures["whole_s"] / (workload_seconds - figures["tracepoints_s"]);
  figures["file_mib"] = std::filesystem::file_size(kRecordedTrace) / kMebibyte;
  figures["lost"] = CountLostEvents();
  return figures;
}

Figures MeasureIdleMachine(const Recorder& recorder) {
  constexpr int kSecondsMeasured = 32;
  constexpr double kSecondsPerDay = 24 * 60 * 60;
  const Child crowd("crowd", "hog count-of-processes 500");
  sleep(2);
  RunningRecorder running(recorder.kind, CommandForPreset(recorder), "kmem/rss_stat");
  sleep(kSecondsToSettle);
  const double cpu_before = running.child().CpuSecondsSoFar();
  const auto size_before = std::filesystem::file_size(kRecordedTrace);
  sleep(kSecondsMeasured);
  const double cpu = running.child().CpuSecondsSoFar() - cpu_before;
  const auto written = std::filesystem::file_size(kRecordedTrace) - size_before;
  Figures figures = {
      {"percent_of_core", 100 * cpu / kSecondsMeasured},
      {"mib_per_day", written / kMebibyte * kSecondsPerDay / kSecondsMeasured},
      {"memory_mib", running.child().PssMib() + running.child().BpfMapsMib() + RingsMib()}};
  running.child().Stop(SIGTERM);
  return figures;
}

}  // namespace tracerd
