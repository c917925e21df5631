// Each recorder under each load, measured in one way.

#ifndef TRACERD_TEST_BENCH_RECORDERS_H_
#define TRACERD_TEST_BENCH_RECORDERS_H_

#include <map>
#include <string>
#include <vector>

namespace tracerd {

using Figures = std::map<std::string, double>;

// Paths of programs. A peer that was not given is empty.
struct Peers {
  std::string tracebox;
  std::string trace_processor;
  std::string trace_cmd;
};

// The programs under test: this build's, or the baseline's.
struct Programs {
  // What the names of their benchmarks and traces end in.
  std::string suffix;
  std::string tracerd = "tracerd";
  std::string tracerq = "tracerq";
};

struct Load {
  std::vector<std::string> events;
  // Commands that run side by side.
  std::vector<std::string> workloads;
};

Load MemoryLoad(int pages = 1'000'000, int per_second = 300'000);
Load SchedLoad(int per_second = 200'000);
Load OnEveryCore();

struct Recorder {
  enum class Kind { kNone, kFloor, kTracerd, kPerfetto, kTraceCmd };
  Kind kind;
  std::string program;
  std::string flags;
  bool compresses = false;
  bool has_default_buffers = false;
  // In config/, where a benchmark records memory as users do.
  std::string preset = "mem.pbtxt";
};

inline constexpr const char* kRecordedTrace = "recorded";

// Leaves its trace in kRecordedTrace.
Figures MeasureRecording(const Recorder& recorder, const Load& load);
Figures MeasureIdleService(const Programs& programs);

}  // namespace tracerd

#endif  // TRACERD_TEST_BENCH_RECORDERS_H_
