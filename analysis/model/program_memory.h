// The peak of the total: for each program, over all its processes that ran at once, and for all
// the programs together. Sizes are shares (see memory_replay.h), so a page counts once.
//
// The processes are those that the user chose, or else the recorded tree, or else all but the
// recorder's.

#ifndef TRACERD_ANALYSIS_MODEL_PROGRAM_MEMORY_H_
#define TRACERD_ANALYSIS_MODEL_PROGRAM_MEMORY_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/model/trace_model.h"

namespace tracerd {

// These stand where a program's name does.
// What processes held before their last `exec`, as programs that the trace does not name.
inline constexpr std::string_view kBeforeExec = "(before exec)";
inline constexpr std::string_view kUnmappedShmem = "(tmpfs and memfd)";
inline constexpr std::string_view kUnnamedProgram = "unknown";

struct ProgramMemory {
  std::string program;
  // How many there were in all.
  int64_t processes = 0;
  // The peak of the largest one.
  int64_t largest_size = 0;
  int64_t peak_size = 0;
  int64_t peak_ts = 0;
  // Its part of TotalMemory::peak_size, and how many of its processes held any then.
  int64_t size_at_total_peak = 0;
  int64_t processes_at_total_peak = 0;
  // The display names of the largest of those. Empty if they say no more than the program's.
  std::string commands_at_total_peak;
};

struct TotalMemory {
  int64_t peak_size = 0;
  int64_t peak_ts = 0;
  // The peak without kUnmappedShmem, which may come at another time.
  int64_t peak_of_processes = 0;
  // Those that held any memory, by name.
  std::vector<ProgramMemory> programs;
  // By upid: which processes were counted.
  std::vector<bool> processes;
};

TotalMemory MeasureTotalMemory(const TraceModel& trace);

// By upid, those that are in the total.
std::vector<bool> FindCountedProcesses(const TraceModel& trace);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_PROGRAM_MEMORY_H_
