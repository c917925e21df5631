// Who has the memory, in one ranked list of all kinds. A holder is what someone could act on: a
// program with all that goes when it ends, a file, a directory, or a part of the kernel.

#ifndef TRACERD_ANALYSIS_MEMORY_HOLDERS_HOLDERS_H_
#define TRACERD_ANALYSIS_MEMORY_HOLDERS_HOLDERS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/memory/owners/owner.h"
#include "analysis/model/trace_model.h"
#include "analysis/model/window.h"

namespace tracerd {

struct Holder {
  bool is_program() const { return upid != kNone; }
  const MemoryOwner& main_part() const { return parts.front(); }

  // These two are for a program: its largest process, and how many it has.
  uint32_t upid = kNone;
  int64_t processes = 0;
  uint32_t cgroup = kNone;
  int64_t size = 0;
  // Since the window began.
  int64_t growth = 0;
  // As in MemoryOwner.
  std::optional<double> variance = 0;
  // What the kernel can drop at once. Empty if that is not known.
  std::optional<int64_t> droppable = 0;
  // One for each sort of thing, the largest first.
  std::vector<MemoryOwner> parts;
  // It is worth a finding.
  bool matters = false;
};

// Nobody means to keep much memory in these.
bool IsSeldomMeant(const MemoryOwner& part);

// Those of the window, the largest first. `things` are from ListHeldThings.
std::vector<Holder> RankHolders(const TraceModel& trace, const Window& window,
                                std::vector<MemoryOwner> things);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_HOLDERS_HOLDERS_H_
