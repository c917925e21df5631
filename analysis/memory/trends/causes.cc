#include "analysis/memory/trends/causes.h"

#include <algorithm>
#include <map>

#include "analysis/memory/owners/common_directory.h"
#include "analysis/memory/owners/listed_purposes.h"
#include "analysis/memory/thresholds.h"

namespace tracerd {
namespace {

using Owners = std::vector<MemoryOwner>;

// Adds up the owners that have one key, and keeps the largest sums. `key_of` gives an optional.
template <typename KeyOf>
Owners FindMainParts(const Owners& owners, int64_t rise, const KeyOf& key_of) {
  constexpr size_t kMostParts = 3;
  std::map<std::invoke_result_t<KeyOf, MemoryOwner>, MemoryOwner> by_key;
  for (const MemoryOwner& owner : owners) {
    if (!key_of(owner)) continue;
    const auto [entry, is_new] = by_key.try_emplace(key_of(owner), owner);
    if (is_new) continue;
    entry->second.growth += owner.growth;
    entry->second.count += owner.count;
  }
  Owners parts;
  for (const auto& [key, part] : by_key) {
    if (part.growth >= rise / kPartsForACause) parts.push_back(part);
  }
  std::ranges::stable_sort(parts, std::greater(), &MemoryOwner::growth);
  parts.resize(std::min(parts.size(), kMostParts));
  return parts;
}

int64_t SumOfGrowth(const Owners& causes) {
  int64_t growth = 0;
  for (const MemoryOwner& cause : causes) growth += cause.growth;
  return growth;
}

// A handful of samples accuses nobody.
bool IsSure(const MemoryOwner& owner) {
  const auto third = static_cast<double>(owner.size) / 3;
  return owner.variance.value_or(0) <= third * third;
}

// A name that is only the function that allocated it is none.
std::optional<std::pair<Thing, std::string>> ThingOf(const MemoryOwner& owner) {
  const bool is_function = owner.kind == Thing::kFunction || owner.kind == Thing::kVmallocCaller;
  if (is_function || owner.name.empty() || !IsSure(owner)) return std::nullopt;
  // Pipes are one thing, whether or not the inventory could see them all.
  return std::pair(ListedKindOf(owner), owner.name);
}

// Objects and anonymous mappings have the same name whoever holds them.
std::optional<std::tuple<Thing, std::string, uint32_t>> HeldThingOf(const MemoryOwner& owner) {
  if (owner.holders.empty() || !ThingOf(owner)) return std::nullopt;
  return std::tuple(owner.kind, owner.name,
                    IsKernelObject(owner.kind) || owner.kind == Thing::kSharedMapping
                        ? owner.holders.front()
                        : kNone);
}

// How many of a sort of the kernel's objects are held by those who caused its growth. A bystander
// who has many and has gained one is none of them.
int64_t CountOfCauses(const MemoryOwner& thing, const Owners& owners, int64_t rise) {
  struct Held {
    int64_t size = 0;
    int64_t growth = 0;
    int64_t count = 0;
  };
  std::map<uint32_t, Held> by_holder;
  for (const MemoryOwner& owner : owners) {
    if (ThingOf(owner) != ThingOf(thing)) continue;
    Held& held = by_holder[owner.holders.empty() ? kNone : owner.holders.front()];
    held.size += owner.size;
    held.growth += owner.growth;
    held.count += owner.count;
  }
  Held named;
  int64_t of_crowd = 0;
  for (const auto& [holder, held] : by_holder) {
    if (held.growth >= rise / kPartsForACause) {
      named.growth += held.growth;
      named.count += held.count;
    } else if (held.growth > held.size / kPartsForACause) {
      of_crowd += held.count;
    }
  }
  // Where those who are large enough to be named leave much unexplained, the small ones are a cause
  // too.
  return named.count + (named.growth >= thing.growth / 4 * 3 ? 0 : of_crowd);
}

Owners FindMainThings(const Owners& owners, int64_t rise) {
  Owners things = FindMainParts(owners, rise, ThingOf);
  for (MemoryOwner& thing : things) {
    if (IsKernelObject(thing.kind)) thing.count = CountOfCauses(thing, owners, rise);
  }
  return things;
}

// The inventory's sizes are better than the owners', where it has them.
Owners FindThings(const Owners& items, const Owners& owners, int64_t rise) {
  Owners things = FindMainThings(items, rise);
  if (SumOfGrowth(things) >= rise / 4 * 3) return things;
  CommonDirectory directories;
  for (const MemoryOwner& item : items) directories.Add(item, item.growth);
  const std::optional<CommonDirectory::Found> directory = directories.Find(rise);
  if (directory && SumOfGrowth(things) < rise / 2)
    return {{.kind = Thing::kTmpfsDirectory, .name = directory->path, .growth = directory->size}};
  Owners of_owners = FindMainThings(owners, rise);
  return SumOfGrowth(of_owners) > SumOfGrowth(things) ? of_owners : things;
}

Owners FindFunctions(const TraceModel& trace, Owners owners, int64_t rise) {
  for (MemoryOwner& owner : owners) {
    if (!ThingOf(owner)) continue;
    // What fills the cache of dentries or of inodes goes without saying.
    owner.name = owner.category == Category::kSlabReclaimable ? "" : trace.strings[owner.allocator];
  }
  return FindMainParts(owners, rise, [](const MemoryOwner& owner) {
    return owner.name.empty() || !IsSure(owner) ? std::nullopt : std::optional(owner.name);
  });
}

}  // namespace

void FindCauses(const TraceModel& trace, const Window& window, CategoryChange* change) {
  const Owners& owners = change->main_owners;
  Causes& causes = change->causes;
  for (const MemoryOwner& owner : owners)
    causes.explained += owner.is_unexplained() ? 0 : std::max<int64_t>(owner.growth, 0);
  // A cgroup has a ledger of its own.
  if (!window.processes.empty() && (window.cgroup == kNone || !window.chosen.empty()))
    change->rise = std::min(change->rise, causes.explained);
  const int64_t rise = change->rise;

  // Items can't be narrowed to some processes.
  Owners items;
  std::ranges::copy_if(change->items, std::back_inserter(items), [&](const MemoryOwner& item) {
    return window.processes.empty() && item.growth > 0 && item.kind != Thing::kHugePageMapping;
  });
  for (const MemoryOwner& file : window.processes.empty() ? items : owners) {
    if (!file.cache || file.growth <= 0) continue;
    causes.locked += std::min(file.Part(file.cache->locked), file.growth);
    causes.unwritten += std::min(file.Part(file.cache->dirty + file.cache->writeback), file.growth);
  }
  causes.things = FindThings(items, owners, rise);
  causes.held = FindMainParts(items, rise, HeldThingOf);
  if (causes.held.empty()) causes.held = FindMainParts(owners, rise, HeldThingOf);
  // Who allocated the kernel's objects, and from which function, matters less than who holds them.
  causes.is_holder_the_cause = !causes.things.empty() &&
                               IsKernelObject(causes.things.front().kind) &&
                               SumOfGrowth(causes.held) >= rise / 2;
  causes.functions = FindFunctions(trace, owners, rise);
  // Many processes of one program are one taker.
  causes.takers = FindMainParts(owners, rise, [&](const MemoryOwner& owner) {
    const bool is_taker = owner.upid != kNone && !owner.is_only_holder && IsSure(owner);
    const std::pair key(owner.processes > 1 ? kNone : owner.upid, trace.ProgramOf(owner.upid));
    return is_taker ? std::optional(key) : std::nullopt;
  });
  causes.are_takers_certain |= causes.takers.size() <= 1;
  // So are the cgroups of one container.
  causes.cgroups = FindMainParts(owners, rise, [&](const MemoryOwner& owner) {
    if (owner.cgroup == kNone || trace.cgroups[owner.cgroup].parent == kNone)
      return std::optional<StringId>();
    const CgroupRow& cgroup = trace.cgroups[owner.cgroup];
    return std::optional(cgroup.container != StringId::kNull ? cgroup.container : cgroup.path);
  });
  causes.explained = std::max(causes.explained, SumOfGrowth(causes.things));
}

}  // namespace tracerd
