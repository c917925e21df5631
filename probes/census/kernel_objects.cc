#include "probes/census/kernel_objects.h"

#include <fmt/core.h>

#include <algorithm>

#include "protos/field_numbers.h"

namespace tracerd {
namespace {

namespace kind = fields::MemoryInventory::Kind;
namespace place = fields::MemoryInventory::Place;

bool IsIn(const ObjectStore& store, const InventoryItem& item) {
  const bool has_place =
      (store.place == place::kInSlab && item.kind == kind::kSlabCache) ||
      (store.place == place::kInReclaimableSlab && item.kind == kind::kReclaimableSlabCache) ||
      (store.place == place::kInVmalloc && item.kind == kind::kVmallocAreas);
  return has_place && std::ranges::any_of(Split(store.patterns), [&](std::string_view pattern) {
           return MatchesGlob(std::string(pattern), item.name);
         });
}

// From the largest first, which is the likeliest to have many objects. Returns how much it found.
uint64_t TakeFrom(const ObjectStore& store, uint64_t wanted, Inventory* inventory) {
  const bool are_caches_listed = !inventory->is_unprivileged;
  if (store.patterns.empty() || !are_caches_listed) return wanted;
  std::vector<InventoryItem*> pools;
  for (auto& [key, item] : inventory->items) {
    if (IsIn(store, item)) pools.push_back(&item);
  }
  std::ranges::stable_sort(pools, std::greater(), &InventoryItem::size);
  uint64_t found = 0;
  for (InventoryItem* const pool : pools) {
    const uint64_t taken = std::min(pool->size, wanted - found);
    pool->size -= taken;
    found += taken;
  }
  return found;
}

}  // namespace

ObjectHolder ObjectHolder::Of(const WalkedProcess& process) {
  return {process.pid,
          fmt::format("{} {}", process.Number("PPid"), ValueOf(process.status, "Name"))};
}

void KernelObjects::Sum::Add(const Sum& other) {
  if (item.kind == 0) {
    *this = other;
    return;
  }
  item.count += other.item.count;
  item.AddHolder(other.holder.pid);
  for (const auto& [stores, size] : other.bytes) bytes[stores] += size;
}

uint64_t KernelObjects::Sum::Size() const {
  uint64_t total = 0;
  for (const auto& [stores, size] : bytes) total += size;
  return total;
}

void KernelObjects::Add(const ObjectHolder& holder, const HeldObjects& objects) {
  Sum added{holder,
            {.kind = objects.kind,
             .name = objects.name,
             .cgroup = holder.cgroup,
             .count = objects.count,
             .is_rough = objects.is_rough}};
  added.item.AddHolder(holder.pid);
  for (const ObjectBytes& part : objects.bytes) added.bytes[part.stores] += part.size;
  sums_[{objects.kind, objects.name, holder.pid}].Add(added);
}

void KernelObjects::MoveInto(Inventory* inventory) const {
  std::map<std::string, Sum> by_key;
  for (const auto& [id, sum] : sums_) {
    const bool stands_alone = sum.Size() >= kSmallestItem;
    const std::string holder = stands_alone ? std::to_string(sum.holder.pid) : sum.holder.family;
    by_key[fmt::format("objects {} {} of {}", sum.item.kind, sum.item.name, holder)].Add(sum);
  }
  for (const auto& [key, sum] : by_key) {
    if (sum.Size() >= kSmallestItem) AddItems(key, sum, inventory);
  }
}

void KernelObjects::AddItems(const std::string& key, const Sum& sum, Inventory* inventory) {
  for (const auto& [stores, size] : sum.bytes) {
    uint64_t left = size;
    for (const ObjectStore& store : stores) {
      const uint64_t found = TakeFrom(store, left, inventory);
      left -= found;
      InventoryItem& item =
          inventory->items.try_emplace(fmt::format("{} in {}", key, store.place), sum.item)
              .first->second;
      item.place = store.place;
      item.size += found;
    }
  }
}

}  // namespace tracerd
