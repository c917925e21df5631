#ifndef TRACERD_ANALYSIS_MODEL_KILL_FILLERS_H_
#define TRACERD_ANALYSIS_MODEL_KILL_FILLERS_H_

#include <cstdint>
#include <span>
#include <vector>

#include "analysis/model/kill_limits.h"
#include "analysis/model/memory_owner.h"

namespace tracerd {

// A part of what filled the memory at a kill. Its `ts` is the kill's. Its name, process and so on
// are those of its largest piece.
struct Filler : MemoryOwner {
  uint32_t victim_upid = kNone;
  // Many small processes of one program are one filler.
  int64_t processes = 0;
  // It is several files or caches.
  bool has_more_names = false;
};

// The largest first. None is from outside the cgroup that the kill was for. `owners` are those of
// the kill's moment.
std::vector<Filler> ListFillers(const TraceModel& trace, const LimitedKill& kill,
                                std::span<const MemoryOwner> owners);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_KILL_FILLERS_H_
