#include "probes/memory/inventory.h"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "base/clock.h"
#include "probes/memory/kernel_inventory.h"
#include "probes/memory/shared_memory_inventory.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

namespace kind = fields::MemoryInventory::Kind;

constexpr size_t kMaxHolders = 8;
// This many for their size, and as many again for their growth.
constexpr size_t kItemsKept = 100;

struct Compared {
  int64_t growth() const { return static_cast<int64_t>(item->size - size_at_start); }

  const InventoryItem* item;
  uint64_t size_at_start;
};

using SizesByName = std::map<std::string_view, uint64_t>;

// A file is often replaced by renaming another over it. These are the files that have gone.
SizesByName ListReplaced(const Inventory& inventory, const Inventory& first) {
  SizesByName replaced;
  for (const auto& [key, item] : first.items) {
    if (item.kind == kind::kTmpfsFile && !inventory.items.contains(key))
      replaced[item.name] = item.size;
  }
  return replaced;
}

bool MayLackTheLike(const Inventory& inventory, const InventoryItem& item) {
  return inventory.lacks_shared_memory || inventory.unreached_devices.contains(item.device);
}

// Where an inventory was cut short, growth is claimed only if it is certain.
uint64_t SizeAtStart(const std::string& key, const InventoryItem& item, const Inventory& inventory,
                     const Inventory& first, const SizesByName& replaced) {
  const bool is_either_cut = MayLackTheLike(first, item) || MayLackTheLike(inventory, item);
  if (item.kind == kind::kTmpfsFiles && is_either_cut) return item.size;
  if (const auto found = first.items.find(key); found != first.items.end())
    return found->second.size;
  if (const auto found = replaced.find(item.name);
      item.kind == kind::kTmpfsFile && found != replaced.end())
    return found->second;
  // The kernel's list of segments is always read whole.
  const bool takes_searching =
      item.kind <= kind::kSharedMapping && item.kind != kind::kSystemVSegment;
  const bool may_have_been_missed =
      takes_searching && MayLackTheLike(first, item) && item.created_at <= first.wall_seconds;
  return may_have_been_missed ? item.size : 0;
}

}  // namespace

void InventoryItem::AddHolder(int32_t pid) {
  if (pid != 0 && holders.size() < kMaxHolders && std::ranges::count(holders, pid) == 0)
    holders.push_back(pid);
}

Inventory TakeInventory(const Procfs& proc, uint64_t time_limit) {
  Inventory inventory{.time = BootNanos(), .wall_seconds = std::time(nullptr)};
  AddSlabCaches(proc, &inventory);
  AddVmallocAreas(proc, &inventory);
  AddSharedMemory(proc, time_limit, &inventory);
  std::erase_if(inventory.items,
                [](const auto& entry) { return entry.second.size < kSmallestItem; });
  return inventory;
}

WireWriter EncodeInventory(const Inventory& inventory, const Inventory& first,
                           std::set<std::string>* notes) {
  namespace field = fields::MemoryInventory::Item;
  const SizesByName replaced = ListReplaced(inventory, first);
  std::vector<Compared> items;
  items.reserve(inventory.items.size());
  for (const auto& [key, item] : inventory.items)
    items.push_back({&item, SizeAtStart(key, item, inventory, first, replaced)});
  if (items.size() > 2 * kItemsKept) {
    std::ranges::nth_element(items, items.begin() + kItemsKept, std::greater(), &Compared::growth);
    std::ranges::nth_element(items.begin() + kItemsKept, items.begin() + 2 * kItemsKept,
                             items.end(), std::greater(),
                             [](const Compared& each) { return each.item->size; });
    items.resize(2 * kItemsKept);
    notes->insert(fmt::format(
        "An inventory reached its bound of {} items: it has the largest, and those that grew most.",
        2 * kItemsKept));
  }
  WireWriter out;
  for (const Compared& each : items) {
    out.Message(fields::MemoryInventory::kItem, [&] {
      out.Integer(field::kKind, each.item->kind);
      out.Bytes(field::kName, each.item->name);
      out.Integer(field::kSize, each.item->size);
      out.Integer(field::kSizeAtStart, each.size_at_start);
      if (each.item->written_at >= first.wall_seconds) out.Integer(field::kWasWritten, true);
      for (const int32_t pid : each.item->holders) out.Integer(field::kHolderPid, pid);
    });
  }
  return out;
}

}  // namespace tracerd
