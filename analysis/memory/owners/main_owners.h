// Makes a few owners of many, for a reader.

#ifndef TRACERD_ANALYSIS_MEMORY_OWNERS_MAIN_OWNERS_H_
#define TRACERD_ANALYSIS_MEMORY_OWNERS_MAIN_OWNERS_H_

#include <vector>

#include "analysis/memory/owners/owner.h"
#include "analysis/model/trace_model.h"

namespace tracerd {

using OwnerPieces = std::vector<const MemoryOwner*>;

// If they have many names, it goes by their directory or else has_more_names.
MemoryOwner MergeOwners(const OwnerPieces& pieces);

// Of one category's owners, those that are largest or have grown most, in that order. One of many
// like files goes by its directory, only the main things keep their names, and the processes of one
// program are one owner if there are more than three.
std::vector<MemoryOwner> PickMainOwners(const TraceModel& trace, std::vector<MemoryOwner> owners);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_OWNERS_MAIN_OWNERS_H_
