// Each process's memory over the whole trace, summed up, and the shape of its curve.

#ifndef TRACERD_ANALYSIS_MODEL_PROCESS_MEMORY_H_
#define TRACERD_ANALYSIS_MODEL_PROCESS_MEMORY_H_

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "analysis/model/memory_replay.h"
#include "analysis/model/process_fate.h"
#include "analysis/model/rise.h"
#include "analysis/model/trace_model.h"

namespace tracerd {

// docs/report.md says what each means, and how the rule for a leak was tested.
enum class MemoryPattern { kSteady, kLeak, kGrowing, kSawtooth, kSpike, kGrew, kShrank, kRecorder };

std::string_view NameOf(MemoryPattern pattern);

// Of a process's last program, from its `exec` to the moment before its address space is torn
// down. Sizes and shares are those of Holding. A forked child starts with the size it inherited.
struct ProcessMemory {
  uint32_t upid = kNone;
  int64_t start_ts = 0;
  int64_t end_ts = 0;
  int64_t start_size = 0;
  int64_t end_size = 0;
  int64_t peak_size = 0;
  int64_t peak_rss = 0;
  int64_t peak_ts = 0;
  int64_t peak_share = 0;
  // RSS, less what is in other processes' shares.
  int64_t peak_own_rss = 0;
  // The highest that a poll saw.
  std::optional<int64_t> peak_pss;
  // In the order of kMemoryCounters.
  std::array<int64_t, kMemoryCounters.size()> peaks{};
  MemoryPattern pattern = MemoryPattern::kSteady;
  Fate fate = Fate::kRunning;
  // Set for kLeak and kGrowing.
  std::optional<Rise> rise;
  // For kGrowing: how long a recording would tell whether it leaks, in whole minutes.
  std::optional<int64_t> settling_duration;
};

// Whether this program is a tracer.
bool IsRecorder(std::string_view program);

// Of what is in focus, in the order of their upids.
std::vector<ProcessMemory> SummarizeProcessMemory(const TraceModel& trace);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_PROCESS_MEMORY_H_
