#include "analysis/memory/owners/charges.h"

#include <algorithm>

namespace tracerd {
namespace {

UnexplainedCharges ListOwnCharges(const TraceModel& trace,
                                  const std::map<uint32_t, CgroupMemory>& cgroups) {
  UnexplainedCharges charges;
  // Only version 1 has figures for the root, and those are rough.
  for (const auto& [id, cgroup] : cgroups) {
    if (trace.cgroups[id].parent != kNone) charges[id] = cgroup.last.ToLedger();
  }
  for (const auto& [id, cgroup] : cgroups) {
    const auto parent = charges.find(trace.cgroups[id].parent);
    if (parent == charges.end()) continue;
    const LedgerSample whole = cgroup.last.ToLedger();
    for (const Category category : kCategories)
      parent->second.sizes[category] -= whole.sizes[category];
  }
  return charges;
}

// A cgroup's charge is made of the things that have no cgroup yet. If all others together are too
// small for it, then most of the largest must be in there.
void PlaceLargest(Category category, std::vector<MemoryOwner>* owners,
                  UnexplainedCharges* charges) {
  std::vector<MemoryOwner*> unplaced;
  int64_t others = 0;
  for (MemoryOwner& owner : *owners) {
    if (owner.category != category || owner.cgroup != kNone) continue;
    others += owner.size;
    if (IsListed(owner.kind)) unplaced.push_back(&owner);
  }
  std::ranges::stable_sort(unplaced, std::greater(), &MemoryOwner::size);
  for (MemoryOwner* const owner : unplaced) {
    others -= owner->size;
    auto& [cgroup, fullest] = *std::ranges::max_element(
        *charges, {}, [&](const auto& entry) { return entry.second.sizes[category]; });
    if (fullest.sizes[category] - others < owner->size / 2) return;
    owner->cgroup = cgroup;
    fullest.sizes[category] -= owner->size;
  }
}

}  // namespace

void DeductFromCharges(const MemoryOwner& owner, LedgerSample* charges) {
  int64_t left = owner.size;
  // The machine has most sockets' data in the slab, or in no category.
  if (owner.kind == Thing::kSocketQueues) {
    const int64_t as_sockets = std::clamp<int64_t>(charges->sizes[Category::kSockets], 0, left);
    charges->sizes[Category::kSockets] -= as_sockets;
    left -= as_sockets;
  }
  // Version 1 has no figure for each kind of kernel memory.
  charges->sizes[charges->has[owner.category] ? owner.category : Category::kUnaccounted] -= left;
}

UnexplainedCharges ExplainCharges(const TraceModel& trace,
                                  const std::map<uint32_t, CgroupMemory>& cgroups,
                                  std::vector<MemoryOwner>* owners) {
  UnexplainedCharges charges = ListOwnCharges(trace, cgroups);
  if (charges.empty()) return {};
  for (const MemoryOwner& owner : *owners) {
    // Without the memory controller of its own, a cgroup is counted in an ancestor.
    uint32_t cgroup = owner.cgroup;
    while (cgroup != kNone && !charges.contains(cgroup)) cgroup = trace.cgroups[cgroup].parent;
    if (cgroup != kNone) DeductFromCharges(owner, &charges[cgroup]);
  }
  for (const Category category : kCategories) PlaceLargest(category, owners, &charges);
  return charges;
}

}  // namespace tracerd
