// The processes that were killed for lack of memory, each once.
//
// The kernel marks threads, not processes. It marks the one that it chose, and then each other
// thread of the victim that asks for memory on its way out marks itself.

#ifndef TRACERD_ANALYSIS_MODEL_KILLS_H_
#define TRACERD_ANALYSIS_MODEL_KILLS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/model/trace_model.h"

namespace tracerd {

struct Kill {
  enum class Killer { kOom, kLowMemory };

  int64_t ts = 0;
  uint32_t upid = kNone;
  Killer killer = Killer::kOom;
  // The process that was running, which is the one whose allocation failed.
  uint32_t trigger_upid = kNone;
  // In bytes, as the kernel saw them. Older kernels' events and Perfetto's lack them.
  std::optional<int64_t> anon_size;
  std::optional<int64_t> file_size;
  std::optional<int64_t> shmem_size;
};

// In the order of time.
std::vector<Kill> ListKills(const TraceModel& trace);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_KILLS_H_
