#include "analysis/memory/holders/held_things.h"

#include <algorithm>

#include "analysis/memory/owners/charges.h"
#include "analysis/memory/thresholds.h"

namespace tracerd {
namespace {

using Owners = std::vector<MemoryOwner>;

int64_t SumOfSizes(const Owners& owners) {
  int64_t size = 0;
  for (const MemoryOwner& owner : owners) size += owner.size;
  return size;
}

// Each process that maps a shared huge page counts it.
void ShareHugePages(const LedgerSample& poll, Owners* mappings) {
  const int64_t used =
      std::max<int64_t>(poll.sizes[Category::kHugetlb] - poll.unused_huge_pages, 0);
  const int64_t mapped = SumOfSizes(*mappings);
  if (mapped <= used) return;
  for (MemoryOwner& mapping : *mappings)
    mapping.size = mapping.Part(static_cast<double>(used) / static_cast<double>(mapped));
}

// Without their PSS, processes that have forked each count the pages that they share.
void DoubtOverlappingHeaps(const LedgerSample& poll, Owners* heaps) {
  if (SumOfSizes(*heaps) <= poll.sizes[Category::kAnon] / 8 * 9 + kLedgerNoise) return;
  for (MemoryOwner& heap : *heaps) heap.variance.reset();
}

void AddFreedPages(const MemoryState& now, Owners* items) {
  for (const ProcessShare& process : now.processes) {
    if (process.lazy_free == 0) continue;
    items->push_back({.category = Category::kAnon,
                      .kind = Thing::kFreedPages,
                      .upid = process.upid,
                      .cgroup = process.cgroup,
                      .size = process.lazy_free});
  }
}

void AddCategory(const LedgerSample& poll, Category category, Ownership found, Owners* things) {
  if (category == Category::kHugetlb) ShareHugePages(poll, &found.items);
  MemoryOwner rest{.category = category, .size = poll.sizes[category] - SumOfSizes(found.items)};
  for (MemoryOwner& item : found.items) {
    *rest.variance += item.variance.value_or(0);
    things->push_back(std::move(item));
  }
  for (MemoryOwner& owner : found.owners) {
    if (owner.is_unexplained()) rest.growth = owner.growth;
    // Who read a file or wrote one does not hold it.
    const bool is_only_a_taker = category == Category::kPageCache || category == Category::kShmem;
    if (IsListed(owner.kind) || owner.kind == Thing::kAlternatives || owner.is_unexplained() ||
        is_only_a_taker || (rest.size <= 0 && category != Category::kAnon))
      continue;
    if (category != Category::kAnon) owner.size = std::min(owner.size, rest.size);
    rest.size -= owner.size;
    things->push_back(std::move(owner));
  }
  if (rest.size > 0) things->push_back(std::move(rest));
}

// Version 1 has one figure for all of a cgroup's kernel memory. What may be in a slab or the like
// is not surely in the machine's unaccounted memory.
void KeepSurelyUnaccounted(const Owners& things, UnexplainedCharges* charges) {
  using enum Category;
  constexpr Category kOfKernel[] = {kSlabReclaimable, kSlabUnreclaimable, kPageTables,
                                    kKernelStacks,    kVmalloc,           kPercpu};
  int64_t unplaced = 0;
  for (const MemoryOwner& thing : things) {
    if (thing.cgroup == kNone && std::ranges::count(kOfKernel, thing.category) != 0)
      unplaced += thing.size;
  }
  for (auto& [cgroup, unexplained] : *charges) {
    if (!unexplained.has[kSlabUnreclaimable]) unexplained.sizes[kUnaccounted] -= unplaced;
  }
}

// A cgroup's own figure counts for its window. For the machine, it gets no more than is
// unexplained.
void SplitRests(const UnexplainedCharges& charges, bool is_for_cgroup, Owners* things) {
  ByCategory<int64_t> rests;
  for (const MemoryOwner& thing : *things)
    rests[thing.category] += thing.is_unexplained() ? thing.size : 0;
  const size_t earlier = things->size();
  for (const auto& [cgroup, unexplained] : charges) {
    for (const Category category : kCategories) {
      const int64_t size = is_for_cgroup ? unexplained.sizes[category]
                                         : std::min(unexplained.sizes[category], rests[category]);
      if (size < (is_for_cgroup ? kLeastHolder : kLeastCgroupsRest)) continue;
      rests[category] -= size;
      things->push_back({.category = category, .cgroup = cgroup, .size = size, .variance = {}});
    }
  }
  for (MemoryOwner& thing : std::span(*things).first(earlier)) {
    if (thing.is_unexplained()) thing.size = rests[thing.category];
  }
}

}  // namespace

std::vector<MemoryOwner> ListHeldThings(const TraceModel& trace, const Window& window,
                                        const MemoryState& base, const MemoryState& now,
                                        const std::map<uint32_t, CgroupMemory>& cgroups) {
  const LedgerSample& poll = now.polls.before;
  Owners things;
  for (const Category category : kCategories) {
    if (category == Category::kFree || category == Category::kTracer || !poll.has[category])
      continue;
    // A heap's own count is not made truer by the machine's, which is of a moment earlier.
    const Fit fit = category == Category::kAnon ? Fit::kNone : Fit::kToPolls;
    Ownership found = FindOwners(trace, window, base, now, category, fit);
    if (category == Category::kAnon) {
      DoubtOverlappingHeaps(poll, &found.owners);
      AddFreedPages(now, &found.items);
    }
    AddCategory(poll, category, std::move(found), &things);
  }
  UnexplainedCharges charges = ExplainCharges(trace, cgroups, &things);
  if (window.cgroup == kNone) KeepSurelyUnaccounted(things, &charges);
  SplitRests(charges, window.cgroup != kNone, &things);
  std::erase_if(things, [](const MemoryOwner& thing) { return thing.size <= 0; });
  return things;
}

}  // namespace tracerd
