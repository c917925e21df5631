// What each stack holds: at some moments, and summed up over a window.

#ifndef TRACERD_ANALYSIS_MEMORY_OWNERS_HELD_SITES_H_
#define TRACERD_ANALYSIS_MEMORY_OWNERS_HELD_SITES_H_

#include <cstdint>
#include <vector>

#include "analysis/model/trace_model.h"
#include "analysis/model/window.h"

namespace tracerd {

struct SiteSummary {
  HeldSite site;
  // At the end, or at the last moment of a process that has ended.
  Held held;
  int64_t growth = 0;
  // When its process held most of that kind.
  Held at_peak;
};

// Those that hold nothing at either moment, and have not shrunk, are left out.
std::vector<SiteSummary> SummarizeSites(const TraceModel& trace, const Window& window);

// All that is held, at a few dozen moments: some at even steps, the end, and the last ones of the
// largest processes that have ended.
std::vector<HeldChange> ListLiveMemory(const TraceModel& trace, const Window& window);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_OWNERS_HELD_SITES_H_
