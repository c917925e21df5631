#include "probes/census/inventory.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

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
  // Only pages tell of it, and the first census may have been another.
  if (item.cache && inventory.road != first.road) return item.size;
  // The kernel's list of segments is always read whole.
  const bool takes_searching =
      (item.kind <= kind::kSharedMapping && item.kind != kind::kSystemVSegment) ||
      !item.holders.empty();
  const bool may_have_been_missed = takes_searching && !item.cache && MayLackTheLike(first, item) &&
                                    item.created_at <= first.wall_seconds;
  return may_have_been_missed ? item.size : 0;
}

// A process's descriptors come one after the other.
void AddTo(std::vector<int32_t>* holders, int32_t pid) {
  if (pid != 0 && (holders->empty() || holders->back() != pid)) holders->push_back(pid);
}

std::string LastNameOf(std::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1));
}

void WriteUnlessZero(uint32_t field, uint64_t value, WireWriter* out) {
  if (value != 0) out->Integer(field, value);
}

void EncodeItem(const Compared& compared, const Inventory& first, WireWriter* out) {
  namespace field = fields::MemoryInventory::Item;
  const InventoryItem& item = *compared.item;
  out->Integer(field::kKind, item.kind);
  out->Bytes(field::kName, item.name);
  out->Integer(field::kSize, item.size);
  out->Integer(field::kSizeAtStart, compared.size_at_start);
  if (item.written_at >= first.wall_seconds) out->Integer(field::kWasWritten, true);
  const size_t named = std::min(item.holders.size(), kMaxHolders);
  for (size_t i = 0; i < named; ++i) out->Integer(field::kHolderPid, item.holders[i]);
  WriteUnlessZero(field::kMoreHolders, item.holders.size() - named, out);
  WriteUnlessZero(field::kPlace, item.place, out);
  WriteUnlessZero(field::kCount, item.count, out);
  if (!item.cgroup.empty()) out->Bytes(field::kCgroup, item.cgroup);
  WriteUnlessZero(field::kError, std::llround(std::sqrt(item.variance)), out);
  if (item.is_rough) out->Integer(field::kIsRough, true);
  if (!item.container.empty()) {
    out->Bytes(field::kContainerCgroup, item.container);
    out->Bytes(field::kPathInContainer, item.path_in_container);
  }
  if (!item.cache) return;
  WriteUnlessZero(field::kDirty, item.cache->dirty, out);
  WriteUnlessZero(field::kWriteback, item.cache->writeback, out);
  WriteUnlessZero(field::kMapped, item.cache->mapped, out);
  WriteUnlessZero(field::kLocked, item.cache->locked, out);
  if (item.cache->tells_active) out->Integer(field::kActive, item.cache->active);
}

}  // namespace

void InventoryItem::AddHolder(int32_t pid) { AddTo(&holders, pid); }

void OpenFiles::Add(uint64_t inode, std::string_view path, int32_t pid) {
  AddTo(&holders_[{inode, LastNameOf(path)}], pid);
}

std::vector<int32_t> OpenFiles::HoldersOf(uint64_t inode, std::string_view path) const {
  const auto found = holders_.find({inode, LastNameOf(path)});
  return found != holders_.end() ? found->second : std::vector<int32_t>();
}

WireWriter EncodeInventory(const Inventory& inventory, const Inventory& first,
                           std::set<std::string>* notes) {
  namespace field = fields::MemoryInventory;
  const SizesByName replaced = ListReplaced(inventory, first);
  std::vector<Compared> items;
  // The census has bounded these.
  std::vector<Compared> cached;
  for (const auto& [key, item] : inventory.items)
    (item.cache ? cached : items)
        .push_back({&item, SizeAtStart(key, item, inventory, first, replaced)});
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
  items.insert(items.end(), cached.begin(), cached.end());

  WireWriter out;
  for (const Compared& each : items)
    out.Message(field::kItem, [&] { EncodeItem(each, first, &out); });
  WriteUnlessZero(field::kRoad, inventory.road, &out);
  WriteUnlessZero(field::kInterval, inventory.interval, &out);
  if (inventory.is_unprivileged) out.Integer(field::kIsUnprivileged, true);
  return out;
}

}  // namespace tracerd
