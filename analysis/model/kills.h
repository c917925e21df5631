// The processes that were killed for lack of memory, each once.
//
// The kernel marks threads, not processes. It marks the one that it chose, and then each other
// thread of the victim that asks for memory on its way out marks itself. Daemons that kill before
// the kernel has to only send a signal, and are known by their names. So is Android's lmkd,
// where its marker is missing.

#ifndef TRACERD_ANALYSIS_MODEL_KILLS_H_
#define TRACERD_ANALYSIS_MODEL_KILLS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/model/trace_model.h"

namespace tracerd {

struct Kill {
  enum class Killer { kOom, kLowMemory, kSystemdOomd, kEarlyoom, kOomd };

  int64_t ts = 0;
  uint32_t upid = kNone;
  Killer killer = Killer::kOom;
  // The process that was running: the one whose allocation failed, or the daemon.
  uint32_t trigger_upid = kNone;
  // In bytes, as the kernel saw them. Older kernels' events and Perfetto's lack them.
  std::optional<int64_t> anon_size;
  std::optional<int64_t> file_size;
  std::optional<int64_t> shmem_size;
  // Only lmkd gives one. It reads on from "because".
  std::string reason;
  std::optional<int64_t> oom_score_adj;
  // What that score means, on Android.
  std::string_view importance;
};

// As SQL has it.
std::string_view NameOf(Kill::Killer killer);

// In the order of time.
std::vector<Kill> ListKills(const TraceModel& trace);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_KILLS_H_
