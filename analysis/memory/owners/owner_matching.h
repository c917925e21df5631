// Joins two views of one category of memory. Pure.
//
// Samples say who took memory, and an inventory says what things there are. Nothing links a page to
// its file or its cache, so they are matched by size, and only where the sizes leave little doubt.
// Say that 100 MiB were written by A and 2 MiB by B, and that the only new file has 101 MiB: most
// of it must be A's. With two writers and two files of 50 MiB each, both get the name "X or Y".
//
// A program that rewrites an old file has samples too, and has added nothing. That shows as more
// samples than the items have room for, and then only a size that agrees with just one item counts.

#ifndef TRACERD_ANALYSIS_MEMORY_OWNERS_OWNER_MATCHING_H_
#define TRACERD_ANALYSIS_MEMORY_OWNERS_OWNER_MATCHING_H_

#include <vector>

#include "analysis/memory/owners/listed_items.h"

namespace tracerd {

// Returns owners that count each byte once. `interval` is what a sample stands for.
std::vector<MemoryOwner> MatchOwners(std::vector<MemoryOwner> sampled, Listing listing,
                                     int64_t interval);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_OWNERS_OWNER_MATCHING_H_
