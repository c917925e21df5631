// Owners of memory in words.

#ifndef TRACERD_ANALYSIS_REPORT_MEMORY_OWNER_TEXT_H_
#define TRACERD_ANALYSIS_REPORT_MEMORY_OWNER_TEXT_H_

#include <string>
#include <string_view>
#include <vector>

#include "analysis/memory/account/cgroups.h"
#include "analysis/sql/memory_names.h"

namespace tracerd {

// "/run/app/cache.db on tmpfs", "the memfd `frames`", "pipe buffers". Empty if it has no name.
std::string DescribeThing(const TraceModel& trace, const MemoryOwner& owner);

// What an engineer would do next, or needs to know for that. Empty if there is nothing to add.
std::string_view AdviseOn(const MemoryOwner& part);

// "indexer (pid 812), which has exited", or "30 processes of worker". Empty if it has no process.
std::string DescribeTaker(const TraceModel& trace, const MemoryOwner& owner);

// "indexer (pid 812)".
inline std::string NameProcess(const TraceModel& trace, uint32_t upid) {
  return NameWithIds(trace, {&upid, 1});
}

// Its container's name, unless its path ends with that anyway.
std::string NameCgroup(const TraceModel& trace, uint32_t cgroup);

// "90.0 MiB, the figure that `kubectl top` shows: 60.0 MiB of heap and 30.0 MiB of cached files in
// recent use".
std::string ExplainWorkingSet(const CgroupPoll& poll);

std::string Capitalized(std::string text);

// "A", "A and B", "A, B and C".
std::string ListInWords(std::vector<std::string> parts);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_MEMORY_OWNER_TEXT_H_
