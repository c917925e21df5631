// What the inventories say of a moment, which seldom has one of its own.

#ifndef TRACERD_ANALYSIS_MEMORY_OWNERS_LISTED_ITEMS_H_
#define TRACERD_ANALYSIS_MEMORY_OWNERS_LISTED_ITEMS_H_

#include <vector>

#include "analysis/memory/owners/memory_state.h"
#include "analysis/memory/owners/owner.h"

namespace tracerd {

struct ListedItem {
  // Its name, kind, holders, size and growth.
  MemoryOwner whole;
  // The part that is younger than the recording, and so than the samples.
  int64_t new_size = 0;
  bool was_written = false;
  // An inventory from before the window has it as large.
  bool was_as_large = false;
  // Its size is from the samples, and its count is still the inventory's.
  bool is_stretched = false;
  // It lasts only while it is held, and all who were seen to hold it have ended.
  bool is_abandoned = false;
};

struct Listing {
  std::vector<ListedItem> items;
  // The sizes are those of the moment in question, and not of some time before or after.
  bool is_current = true;
  // So are those at the base. Otherwise each growth is only what is sure to lie in the window.
  bool has_whole_growth = true;
  // By the things that have gained much, and by those that have lost much. Files that take each
  // other's places in one directory have done neither.
  int64_t gained = 0;
  int64_t released = 0;
};

// The items of one category, with their growth since `base`, which is the window's start.
Listing ListItems(const TraceModel& trace, const Window& window, const MemoryState& base,
                  const MemoryState& now, Category category);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_OWNERS_LISTED_ITEMS_H_
