#include "analysis/memory/owners/listed_items.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "analysis/memory/thresholds.h"

namespace tracerd {
namespace {

class ItemLister {
 public:
  ItemLister(const TraceModel& trace, Category category) : trace_(trace), category_(category) {}

  Listing List(const Window& window, const MemoryState& base, const MemoryState& now) {
    const PolledInventory* const listed = Choose(now);
    if (listed == nullptr) return {};
    listing_.is_current = IsCurrent(*listed, now);

    // Growth is taken between two inventories that stand for the window's ends, or lie within it.
    // Before the first one of a recording, nothing has grown.
    const PolledInventory* from = window.has_start() || base.inventory ? Choose(base) : nullptr;
    const bool is_base_current = from == nullptr || IsCurrent(*from, base);
    if (!is_base_current) from = Get(*base.next_inventory);
    const PolledInventory* const to =
        listing_.is_current || listed->polls.ts <= window.to_ts ? listed : Get(now.inventory);
    listing_.has_whole_growth = listing_.is_current && is_base_current;
    if (is_base_current || (from != nullptr && to != nullptr && from->polls.ts < to->polls.ts)) {
      for (const InventoryItemRow* item : ItemsOf(to)) growth_[KeyOf(*item)] += NewSizeOf(*item);
      for (const InventoryItemRow* item : ItemsOf(from)) growth_[KeyOf(*item)] -= NewSizeOf(*item);
    }

    for (const InventoryItemRow* item : ItemsOf(listed)) AddItem(*item, now);
    if (!is_base_current) MarkThoseAsLarge(Get(base.inventory));
    if (listing_.has_whole_growth) WeighChanges(from, Get(*base.next_inventory));
    if (const std::optional<int64_t> limit = now.polls.LimitOf(category_)) {
      if (!listing_.is_current) DropAbandoned(*limit);
      ShrinkTo(*limit);
    }
    return std::move(listing_);
  }

 private:
  static const PolledInventory* Get(const std::optional<PolledInventory>& inventory) {
    return inventory ? &*inventory : nullptr;
  }
  // The kernel's objects have one name, whoever holds them.
  using Key = std::pair<StringId, uint32_t>;
  static Key KeyOf(const InventoryItemRow& item) {
    return {item.name, IsKernelObject(item.kind) ? item.holders.front() : kNone};
  }
  static int64_t NewSizeOf(const InventoryItemRow& item) { return item.size - item.size_at_start; }

  std::vector<const InventoryItemRow*> ItemsOf(const PolledInventory* inventory) const {
    std::vector<const InventoryItemRow*> items;
    if (inventory == nullptr) return items;
    for (uint32_t id = inventory->items.first_item; id < inventory->items.end_item; ++id) {
      if (trace_.memory.items[id].category == category_) items.push_back(&trace_.memory.items[id]);
    }
    return items;
  }

  // Of the inventories before and after, the one whose total is nearest to the category's size.
  // After a kill, a file is still there to be listed, and a memfd is not.
  const PolledInventory* Choose(const MemoryState& state) const {
    const PolledInventory* const before = Get(state.inventory);
    const PolledInventory* const after = Get(*state.next_inventory);
    if (before == nullptr || after == nullptr) return before != nullptr ? before : after;
    const PollsAround& polls = state.polls;
    int64_t size = polls.before.sizes[category_];
    // A poll just after it tells of a rise that an old one has missed.
    if (polls.after.ts - polls.ts < polls.ts - polls.before.ts)
      size = std::max(size, polls.after.sizes[category_]);
    const auto distance = [&](const PolledInventory* inventory) {
      if (!polls.before.is_closed() || before->polls.ts == state.ts())
        return std::abs(inventory->polls.ts - state.ts());
      int64_t total = 0;
      for (const InventoryItemRow* item : ItemsOf(inventory)) total += item->size;
      return std::abs(total - size);
    };
    return std::ranges::min(before, after, {}, distance);
  }

  // Whether the category was as large at one time as at the other, or they are next to each other.
  bool IsCurrent(const PolledInventory& inventory, const MemoryState& state) const {
    const auto [first, last] =
        std::ranges::minmax(inventory.polls, state.polls, {}, &PollsAround::ts);
    if (last.ts - first.ts < 50 * kMillisecond) return true;
    // A victim's memory can come and go between the outer two.
    const auto [least, most] =
        std::minmax({first.before.sizes[category_], first.after.sizes[category_],
                     last.before.sizes[category_], last.after.sizes[category_]});
    return first.before.is_closed() && most - least < kLedgerNoise / 2;
  }

  void AddItem(const InventoryItemRow& item, const MemoryState& now) {
    // Items with one name take their turns.
    const int64_t growth = std::min(growth_[KeyOf(item)], NewSizeOf(item));
    growth_[KeyOf(item)] -= growth;
    MemoryOwner whole{.kind = item.kind,
                      .name = std::string(trace_.strings[item.name]),
                      .size = item.size,
                      .growth = growth,
                      .variance = item.variance,
                      .count = item.count,
                      .cache = item.cache};
    whole.more_holders = item.more_holders;
    if (!listing_.is_current) whole.variance.reset();
    std::ranges::copy_if(item.holders, std::back_inserter(whole.holders), [&](uint32_t upid) {
      return upid != kNone && trace_.processes[upid].start_ts <= now.ts() &&
             trace_.processes[upid].end_ts.value_or(INT64_MAX) >= now.ts();
    });
    if (!whole.holders.empty()) {
      whole.upid = whole.holders.front();
      whole.is_only_holder = true;
      const ProcessShare* const holder = now.FindProcess(whole.upid);
      whole.cgroup = holder != nullptr ? holder->cgroup : trace_.processes[whole.upid].cgroup;
    }
    whole.is_charge_known = item.cgroup != kNone;
    if (whole.is_charge_known) whole.cgroup = item.cgroup;
    listing_.items.push_back({.whole = std::move(whole),
                              .new_size = std::max<int64_t>(NewSizeOf(item), 0),
                              .was_written = item.was_written,
                              .is_abandoned = IsAbandoned(item, now.ts())});
  }

  bool IsAbandoned(const InventoryItemRow& item, int64_t ts) const {
    constexpr Thing kWithoutPath[] = {Thing::kDeletedFile, Thing::kMemfd, Thing::kSharedMapping};
    if (std::ranges::count(kWithoutPath, item.kind) == 0) return false;
    if (item.holders.front() == kNone || item.more_holders != 0) return false;
    return std::ranges::all_of(item.holders, [&](uint32_t upid) {
      return upid == kNone || trace_.processes[upid].end_ts.value_or(INT64_MAX) < ts;
    });
  }

  void MarkThoseAsLarge(const PolledInventory* earlier) {
    for (const InventoryItemRow* old : ItemsOf(earlier)) {
      for (ListedItem& item : listing_.items) {
        const bool is_same =
            item.whole.name == trace_.strings[old->name] &&
            (!IsKernelObject(old->kind) || item.whole.upid == old->holders.front());
        item.was_as_large |= is_same && item.whole.size <= old->size;
      }
    }
  }

  // Files with one place can take each other's. Strangers share a folder such as /dev/shm, so there
  // only those can whose names differ in a number.
  static std::string PlaceOf(Thing kind, std::string_view name) {
    if (kind != Thing::kTmpfsFile && kind != Thing::kDeletedFile) return std::string(name);
    const std::string_view folder = name.substr(0, name.rfind('/'));
    if (folder != "/dev/shm" && folder != "/tmp") return std::string(folder);
    std::string stem(name);
    std::erase_if(stem, [](char letter) { return letter >= '0' && letter <= '9'; });
    return stem;
  }

  // Without an inventory at the base, the first one tells the sizes at the start.
  void WeighChanges(const PolledInventory* at_base, const PolledInventory* first) {
    std::map<std::string, int64_t> changes;
    std::set<std::string_view> names;
    for (const ListedItem& item : listing_.items) {
      changes[PlaceOf(item.whole.kind, item.whole.name)] += item.whole.growth;
      names.insert(item.whole.name);
    }
    const std::map<std::string, int64_t> gains = changes;
    for (const InventoryItemRow* item : ItemsOf(at_base != nullptr ? at_base : first)) {
      const std::string_view name = trace_.strings[item->name];
      if (!names.contains(name))
        changes[PlaceOf(item->kind, name)] -= at_base != nullptr ? item->size : item->size_at_start;
    }
    for (ListedItem& item : listing_.items) {
      const std::string place = PlaceOf(item.whole.kind, item.whole.name);
      if (item.whole.growth <= 0 || gains.at(place) <= 0) continue;
      const double kept = static_cast<double>(std::max<int64_t>(changes[place], 0)) /
                          static_cast<double>(gains.at(place));
      item.whole.growth = std::llround(kept * static_cast<double>(item.whole.growth));
    }
    for (const auto& [place, change] : changes) {
      if (std::abs(change) >= kLedgerNoise)
        (change > 0 ? listing_.gained : listing_.released) += std::abs(change);
    }
  }

  // A child may have inherited one, so it goes only if there is no room for it.
  void DropAbandoned(int64_t limit) {
    int64_t excess = -limit;
    for (const ListedItem& item : listing_.items) excess += item.whole.size;
    std::erase_if(listing_.items, [&](const ListedItem& item) {
      const bool has_gone = item.is_abandoned && excess >= item.whole.size / 2;
      if (has_gone) excess -= item.whole.size;
      return has_gone;
    });
  }

  // A file's size includes its pages in swap, and which files those are is not known. In an
  // inventory of another time, it is what is new that may not have been there.
  void ShrinkTo(int64_t limit) {
    const auto doubtful_part = [this](const ListedItem& item) {
      return listing_.is_current ? item.whole.size : item.new_size;
    };
    int64_t excess = -limit;
    int64_t doubtful = 0;
    for (const ListedItem& item : listing_.items) {
      excess += item.whole.size;
      doubtful += doubtful_part(item);
    }
    if (excess <= (listing_.is_current ? limit / 8 + 16 * kMebibyte : 0) || doubtful == 0) return;
    const double cut = std::min(static_cast<double>(excess) / static_cast<double>(doubtful), 1.0);
    const auto cut_of = [cut](int64_t size) {
      return std::llround(cut * static_cast<double>(size));
    };
    for (ListedItem& item : listing_.items) {
      item.whole.size -= cut_of(doubtful_part(item));
      item.whole.growth -= cut_of(item.whole.growth);
      item.new_size -= cut_of(item.new_size);
      item.whole.variance.reset();
    }
  }

  const TraceModel& trace_;
  const Category category_;
  Listing listing_;
  // What has not been given to an item yet.
  std::map<Key, int64_t> growth_;
};

}  // namespace

Listing ListItems(const TraceModel& trace, const Window& window, const MemoryState& base,
                  const MemoryState& now, Category category) {
  return ItemLister(trace, category).List(window, base, now);
}

}  // namespace tracerd
