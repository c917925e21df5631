#include "probes/memory/held_pages.h"

#include <algorithm>
#include <utility>

namespace tracerd {

void HeldPages::Count(const Sample& sample, int change) {
  sample.owner->samples += change;
  if (sample.is_exact) sample.owner->exact_samples += change;
}

PageOwner* HeldPages::FindOrAdd(const PageOwnerKey& key, uint64_t time) {
  PageOwner*& owner = open_[key];
  if (owner == nullptr) owner = &owners_.emplace_back(PageOwner{.key = key, .since = time});
  return owner;
}

void HeldPages::Allocate(uint64_t frame, uint32_t order, const PageOwnerKey& key, uint64_t time) {
  // What is still held there was released unseen.
  Release(frame, order);
  const Sample sample{FindOrAdd(key, time), PagesIn(order) >= stride_};
  for (uint64_t page = 0; page < PagesIn(order); page += stride_) {
    samples_[frame + page] = sample;
    Count(sample, 1);
  }
}

void HeldPages::Release(uint64_t frame, uint32_t order) {
  for (uint64_t page = 0; page < PagesIn(order); page += stride_) {
    if (const auto held = samples_.extract(frame + page)) Count(held.mapped(), -1);
  }
}

void HeldPages::Rename(uint64_t frame, uint64_t name) {
  auto held = samples_.extract(frame);
  if (!held) return;
  held.key() = name;
  samples_.insert(std::move(held));
}

void HeldPages::Close(PageOwner* owner) {
  if (!std::exchange(owner->is_closed, true)) open_.erase(owner->key);
}

void HeldPages::MergeSmallOwners() {
  std::vector<PageOwner*> small;
  for (PageOwner& owner : owners_) {
    if (owner.key.tid != 0 || owner.key.stack) small.push_back(&owner);
  }
  const size_t half = small.size() / 2;
  std::ranges::nth_element(small, small.begin() + static_cast<ptrdiff_t>(half), {},
                           &PageOwner::samples);
  small.resize(half);

  // All are closed first, so that none of them is chosen as an heir.
  for (PageOwner* const owner : small) Close(owner);
  std::unordered_map<PageOwner*, PageOwner*> heirs;
  for (PageOwner* const owner : small) {
    const PageOwnerKey key{.stack = owner->key.tid != 0 ? owner->key.stack : nullptr,
                           .mobility = owner->key.mobility,
                           .use = owner->key.use};
    heirs[owner] = FindOrAdd(key, owner->since);
  }
  for (auto& [frame, sample] : samples_) {
    const auto heir = heirs.find(sample.owner);
    if (heir == heirs.end()) continue;
    Count(sample, -1);
    sample.owner = heir->second;
    Count(sample, 1);
  }
}

void HeldPages::DropEmptyOwners() {
  for (PageOwner& owner : owners_) {
    if (owner.samples == 0) Close(&owner);
  }
  owners_.remove_if([](const PageOwner& owner) { return owner.samples == 0; });
}

}  // namespace tracerd
