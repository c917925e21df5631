// What the inventories say of a moment, which seldom has one of its own.

#ifndef TRACERD_ANALYSIS_MODEL_LISTED_ITEMS_H_
#define TRACERD_ANALYSIS_MODEL_LISTED_ITEMS_H_

#include <vector>

#include "analysis/model/ledger.h"
#include "analysis/model/memory_owner.h"

namespace tracerd {

struct ListedItem {
  // Its name, kind, holders, size and growth.
  MemoryOwner whole;
  // The part that is younger than the recording, and so than the samples.
  int64_t new_size = 0;
  bool was_written = false;
  // Its size is that of the moment in question, and not of some time before or after.
  bool is_current = true;
};

// The items of one category at `ts`, with their growth since `base_ts`.
std::vector<ListedItem> ListItems(const TraceModel& trace, const Ledger& machine, Category category,
                                  int64_t base_ts, int64_t ts);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_LISTED_ITEMS_H_
