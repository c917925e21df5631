// Samples tell what pages are for, and an inventory lists the kernel's objects that hold them. The
// pages for "pipe buffers" and the listed pipes are the same memory, and must not be named apart.

#ifndef TRACERD_ANALYSIS_MEMORY_OWNERS_LISTED_PURPOSES_H_
#define TRACERD_ANALYSIS_MEMORY_OWNERS_LISTED_PURPOSES_H_

#include <vector>

#include "analysis/memory/owners/listed_items.h"

namespace tracerd {

// The sort of object under which an inventory lists a sampled owner's pages, or else its own kind.
Thing ListedKindOf(const MemoryOwner& owner);

// An inventory of another time may have caught objects half full. The samples are of the moment in
// question, so those objects are given what the samples have beyond them.
void StretchToSamples(const std::vector<MemoryOwner>& sampled, Listing* listing);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_OWNERS_LISTED_PURPOSES_H_
