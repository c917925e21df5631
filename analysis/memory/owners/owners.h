// Who holds one category of the machine's memory at one moment.
//
// Anonymous memory is known exactly, from the processes' sizes. All else comes from sampled pages
// and from inventories: see owner_matching.h. These are taken at other times than the ledger's
// polls, and samples have errors. So in the end the owners are cut to fit: they hold no more than
// the category does, and have gained no more than it has, with what is known to have been released.

#ifndef TRACERD_ANALYSIS_MEMORY_OWNERS_OWNERS_H_
#define TRACERD_ANALYSIS_MEMORY_OWNERS_OWNERS_H_

#include <cstdint>
#include <vector>

#include "analysis/memory/owners/memory_state.h"
#include "analysis/memory/owners/owner.h"

namespace tracerd {

struct Ownership {
  // The largest first. Each byte is in one.
  std::vector<MemoryOwner> owners;
  // The inventory's own view, with no takers.
  std::vector<MemoryOwner> items;
  // As in Listing.
  int64_t gained = 0;
  int64_t released = 0;
  // The samples had far more new pages than there was room for, so some replaced older ones.
  bool has_replacements = false;
};

enum class Fit {
  kToPolls,
  // At a kill, memory has just risen faster than any poll can tell.
  kNone,
};

// Of all processes, whichever are in the window. Growth counts from `base`.
Ownership FindOwners(const TraceModel& trace, const Window& window, const MemoryState& base,
                     const MemoryState& now, Category category, Fit fit);

bool IsInWindow(const TraceModel& trace, const Window& window, const MemoryOwner& owner);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_OWNERS_OWNERS_H_
