#include "analysis/memory/owners/memory_state.h"

#include <algorithm>

namespace tracerd {

PollsAround::PollsAround(const RecentPolls<LedgerSample>& machine, int64_t moment_ts)
    : ts(moment_ts) {
  const LedgerSample* const at = machine.At(ts);
  if (at == nullptr || !at->is_closed()) return;
  before = after = *at;
  if (before.ts < ts && machine.After(ts) != nullptr) after = *machine.After(ts);
}

std::optional<int64_t> PollsAround::LimitOf(Category category) const {
  if (!before.has[category]) return std::nullopt;
  return std::max<int64_t>({before.sizes[category], after.sizes[category], 0});
}

const ProcessShare* MemoryState::FindProcess(uint32_t upid) const {
  const auto found = std::ranges::lower_bound(processes, upid, {}, &ProcessShare::upid);
  return found != processes.end() && found->upid == upid ? &*found : nullptr;
}

void OwnerEvidence::Add(const SampleChange& change) {
  held_[change.owner] = change;
  if (change.size == 0) held_.erase(change.owner);
}

void OwnerEvidence::Add(const PolledInventory& inventory) {
  *next_inventory_ = inventory_ = inventory;
  next_inventory_ = std::make_shared<std::optional<PolledInventory>>();
}

MemoryState OwnerEvidence::TakeState(const PollsAround& polls,
                                     std::vector<ProcessShare> processes) const {
  MemoryState state{polls, std::move(processes), {}, inventory_, next_inventory_};
  for (const auto& [id, held] : held_) {
    const SampledOwner& owner = records_.owners[id];
    // Processes' sizes tell more of heaps. And vmalloc takes most of its pages with no event.
    // Whoever fills the ARC or a balloon does not hold it.
    constexpr Category kLeftOut[] = {Category::kAnon, Category::kVmalloc, Category::kZfsArc,
                                     Category::kBalloon};
    if (!owner.category || std::ranges::count(kLeftOut, *owner.category) != 0) continue;
    // Of users' pages, the function says only by which road they came.
    const bool is_users =
        owner.category == Category::kShmem || owner.category == Category::kPageCache;
    const bool names_function = !is_users && owner.purpose == StringId::kNull;
    Estimate& sum = state.samples[{*owner.category, owner.upid, owner.purpose,
                                   names_function ? owner.allocator : StringId::kNull}];
    if (held.size > sum.size) sum.cgroup = held.cgroup;
    sum.size += held.size;
    sum.variance += held.variance;
  }
  return state;
}

}  // namespace tracerd
