#include "test/bench/recorders.h"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <list>
#include <thread>

#include "base/files.h"
#include "base/strings.h"
#include "test/bench/running_recorder.h"
#include "test/or_throw.h"

namespace tracerd {
namespace {

using Kind = Recorder::Kind;

// Both tracerd and Perfetto get this one.
std::string ConfigFor(const Recorder& recorder, const Load& load) {
  return fmt::format(R"(buffers {{ size_kb: 32768 }}
write_into_file: true
file_write_period_ms: 250
{}
data_sources {{ config {{ name: "linux.process_stats" process_stats_config {{ scan_all_processes_on_start: true }} }} }}
data_sources {{ config {{ name: "linux.ftrace" ftrace_config {{
  {}
  ftrace_events: "{}"
}} }} }})",
                     recorder.compresses ? "compression { zstd { level: 1 } }" : "",
                     recorder.has_default_buffers ? "" : "buffer_size_kb: 16384",
                     Join(load.events, "\" ftrace_events: \""));
}

std::string CommandFor(const Recorder& recorder, const Load& load) {
  switch (recorder.kind) {
    case Kind::kFloor:
      return fmt::format("floor {} {} >{}", kPeerInstance, Join(load.events, " "), kRecordedTrace);
    case Kind::kTraceCmd:
      return fmt::format("{} record -B benchmark -d -k -b 16384 --compression none -e {} -o {}",
                         recorder.program, Join(load.events, " -e "), kRecordedTrace);
    default:
      return fmt::format("{} --txt -c config.pbtxt -o {} {}", recorder.program, kRecordedTrace,
                         recorder.flags);
  }
}

double RunWorkloads(const Load& load) {
  const double start = NowSeconds();
  std::list<Child> workloads;
  for (const std::string& command : load.workloads) workloads.emplace_back("workload", command);
  for (Child& workload : workloads) workload.Wait();
  return NowSeconds() - start;
}

void CountEvents(const Recorder& recorder, Figures* figures) {
  const auto query = [](const char* sql) {
    return NumberFrom(fmt::format("tracerq query --format csv {} \"{}\"", kRecordedTrace, sql));
  };
  const auto stat = [&](const char* name) {
    return NumberFrom(fmt::format(
        "sh -c \"{} report --stat -i {} | awk '/^{}:/ {{ n += \\$NF }} END {{ print n }}'\"",
        recorder.program, kRecordedTrace, name));
  };
  if (recorder.kind == Kind::kFloor) {
    (*figures)["events"] = NumberFrom(fmt::format("cat {}", kRecordedTrace));
    return;
  }
  const bool is_raw = recorder.kind == Kind::kTraceCmd;
  (*figures)["events"] =
      is_raw ? stat("read events") + stat("entries") : query("select count(*) from ftrace_event");
  (*figures)["lost"] = is_raw ? stat("overrun") : CountLostEvents();
  (*figures)["bytes"] = std::filesystem::file_size(kRecordedTrace) / (*figures)["events"];
}

}  // namespace

Load MemoryLoad(int pages, int per_second) {
  return {{"kmem/rss_stat", "kmem/mm_page_alloc", "kmem/mm_page_free"},
          {fmt::format("workload memory {} {} 0", pages, per_second)}};
}

Load SchedLoad(int per_second) {
  return {{"sched/sched_switch", "sched/sched_waking"},
          {fmt::format("workload sched 600000 {} 0", per_second)}};
}

Load OnEveryCore() {
  Load load{MemoryLoad().events, {}};
  for (unsigned cpu = 0; cpu < std::thread::hardware_concurrency(); ++cpu)
    load.workloads.push_back(fmt::format("workload memory 1000000 0 {}", cpu));
  return load;
}

Figures MeasureRecording(const Recorder& recorder, const Load& load) {
  if (recorder.kind == Kind::kNone) return {{"workload_s", RunWorkloads(load)}};
  OrThrow(WriteFile("config.pbtxt", ConfigFor(recorder, load)));
  RunningRecorder running(recorder.kind, CommandFor(recorder, load), load.events.back());
  Child& child = running.child();
  Figures figures = {{"start_ms", running.start_seconds() * 1000}};
  figures["workload_s"] = RunWorkloads(load);
  figures["pss_mib"] = child.PssMib();
  const Cost cost = child.Stop(recorder.kind == Kind::kTraceCmd ? SIGINT : SIGTERM);
  CountEvents(recorder, &figures);
  figures["cpu_ns"] = cost.cpu_seconds * 1e9 / figures["events"];
  return figures;
}

Figures MeasureIdleService(const Programs& programs) {
  Child service("service", programs.tracerd + " serve --socket socket");
  WaitUntil(service, [&] { return service.Log().find("serving") != std::string::npos; });
  Child("recorder", programs.tracerd + " --socket socket -t 100ms -o /dev/null memory").Wait();
  sleep(1);
  const double switches = service.ContextSwitches();
  sleep(3);
  Figures figures = {{"pss_mib", service.PssMib()},
                     {"wakeups", service.ContextSwitches() - switches}};
  service.Stop(SIGTERM);
  return figures;
}

}  // namespace tracerd
