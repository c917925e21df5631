#include "analysis/memory/owners/owner_matching.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "analysis/memory/owners/common_directory.h"
#include "base/strings.h"

namespace tracerd {
namespace {

// Fewer samples say too little about a size.
constexpr int64_t kLeastSamples = 8;
constexpr size_t kMaxAlternatives = 3;

int64_t Scale(int64_t value, int64_t numerator, int64_t denominator) {
  return std::llround(static_cast<double>(value) * static_cast<double>(numerator) /
                      static_cast<double>(std::max<int64_t>(denominator, 1)));
}

// How far an estimate may be from the truth.
int64_t ToleranceOf(const MemoryOwner& sampled) {
  return std::llround(3 * std::sqrt(sampled.variance.value_or(0))) + sampled.size / 20;
}

// Its purpose says more than any one of their names.
bool IsInManyCaches(const MemoryOwner& owner) {
  constexpr std::string_view kPurposes[] = {"network namespaces", "mounts", "epoll sets"};
  return owner.kind == Thing::kPurpose && std::ranges::count(kPurposes, owner.name) != 0;
}

bool Holds(const MemoryOwner& owner, const ListedItem& item) {
  return std::ranges::count(item.whole.holders, owner.upid) != 0;
}

MemoryOwner Sum(const std::vector<MemoryOwner>& owners) {
  MemoryOwner sum;
  for (const MemoryOwner& owner : owners) {
    sum.size += owner.size;
    *sum.variance += owner.variance.value_or(0);
  }
  return sum;
}

// Each item's `new_size` is the room in it that no sampled owner has taken yet.
class Matcher {
 public:
  Matcher(Listing listing, int64_t interval)
      : items_(std::move(listing.items)),
        is_current_(listing.is_current),
        has_whole_growth_(listing.has_whole_growth),
        least_size_(kLeastSamples * interval) {
    std::ranges::stable_sort(items_, std::greater(), &ListedItem::new_size);
  }

  std::vector<MemoryOwner> Match(std::vector<MemoryOwner> sampled) {
    std::ranges::stable_sort(sampled, std::greater(), &MemoryOwner::size);
    const MemoryOwner all = Sum(sampled);
    has_rewrites_ = all.size > TotalRoom() + ToleranceOf(all) && (is_current_ || items_.empty());
    int64_t spread = 0;
    for (MemoryOwner& owner : sampled) {
      if (!IsInManyCaches(owner)) continue;
      owners_.push_back(owner);
      spread += std::exchange(owner.size, 0);
    }
    if (spread < least_size_) MatchLikeSizes(&sampled);
    // What one round has placed can settle another owner's case.
    for (int round = 0; round < 2; ++round) {
      int64_t unplaced = Sum(sampled).size + spread;
      for (MemoryOwner& owner : sampled) {
        unplaced -= owner.size;
        owner = Place(owner, unplaced);
        unplaced += owner.size;
      }
    }
    std::erase_if(sampled, [](const MemoryOwner& owner) { return owner.size <= 0; });
    const MemoryOwner unplaced = Sum(sampled);
    for (const MemoryOwner& owner : sampled)
      owners_.push_back(NameDirectory(NameAlternatives(owner), unplaced));
    AddRestOfItems(unplaced.size + spread);
    return std::move(owners_);
  }

 private:
  int64_t TotalRoom() const {
    int64_t room = 0;
    for (const ListedItem& item : items_) room += item.new_size;
    return room;
  }

  // Whether the owner may have written just this item: its new part or, in a rewrite, all of it.
  std::optional<int64_t> FindLikeSize(const MemoryOwner& owner, const ListedItem& item) const {
    const int64_t rewritten = has_rewrites_ && item.was_written ? item.whole.size : 0;
    for (const int64_t size : {item.new_size, rewritten}) {
      if (size >= least_size_ && std::abs(size - owner.size) <= ToleranceOf(owner)) return size;
    }
    return std::nullopt;
  }

  // Pairs an owner and an item that agree with each other and with no other. That holds only if
  // every large owner has such a partner, and the small ones could not fill an item between them.
  void MatchLikeSizes(std::vector<MemoryOwner>* sampled) {
    const int64_t least = std::max(least_size_, Sum(*sampled).size / 20);
    std::map<ListedItem*, MemoryOwner*> pairs;
    int64_t small = 0;
    int64_t smallest_pair = INT64_MAX;
    for (MemoryOwner& owner : *sampled) {
      if (owner.size < least) {
        small += owner.size;
        continue;
      }
      const auto agrees = [&](const ListedItem& item) {
        return FindLikeSize(owner, item).has_value();
      };
      if (std::ranges::count_if(items_, agrees) != 1) return;
      if (!pairs.emplace(&*std::ranges::find_if(items_, agrees), &owner).second) return;
      smallest_pair = std::min(smallest_pair, owner.size);
    }
    if (small >= smallest_pair / 2) return;
    for (const auto& [item, owner] : pairs) {
      item->new_size = *FindLikeSize(*owner, *item);
      Take(MemoryOwner(*owner), item, owner);
      owner->size = 0;
    }
  }

  // `others` is what all other owners have yet to place. Returns what it could not place.
  MemoryOwner Place(const MemoryOwner& owner, int64_t others) {
    MemoryOwner rest = owner;
    // Otherwise it only reads some of them.
    int64_t held = 0;
    for (const ListedItem& item : items_) held += Holds(owner, item) ? item.new_size : 0;
    const bool wrote_all_it_holds = held <= owner.size + ToleranceOf(owner);
    for (ListedItem& item : items_) {
      if (item.new_size == 0 || rest.size <= 0 || owner.size < least_size_) continue;
      const bool is_too_large_for_others = item.new_size > 2 * others + least_size_ / 2;
      if (is_too_large_for_others || (wrote_all_it_holds && Holds(owner, item)))
        Take(owner, &item, &rest);
    }
    if (rest.size != owner.size && rest.size <= ToleranceOf(owner)) rest.size = 0;
    if (rest.size <= 0 || items_.empty() || has_rewrites_) return rest;

    ListedItem& roomiest = *std::ranges::max_element(items_, {}, &ListedItem::new_size);
    const bool is_only_place = roomiest.new_size >= TotalRoom() / 5 * 4;
    if (is_only_place && roomiest.new_size >= std::max(rest.size / 2, least_size_))
      Take(owner, &roomiest, &rest);
    return rest;
  }

  void Take(const MemoryOwner& owner, ListedItem* item, MemoryOwner* rest) {
    const bool takes_all = item->new_size <= rest->size + ToleranceOf(owner);
    const bool agrees = takes_all && rest->size <= item->new_size + ToleranceOf(owner);
    const int64_t taken = takes_all ? item->new_size : rest->size;
    MemoryOwner part = owner;
    part.Rename(item->whole.kind, item->whole.name);
    part.holders = item->whole.holders;
    part.more_holders = item->whole.more_holders;
    part.cache = item->whole.cache;
    part.count = takes_all ? std::exchange(item->whole.count, 0) : 0;
    part.is_charge_known = item->whole.is_charge_known;
    if (part.is_charge_known) part.cgroup = item->whole.cgroup;
    // Where the two agree, the inventory's size is the better one, unless it is of another time.
    part.size = agrees && !is_current_ ? rest->size : taken;
    part.growth = item->was_as_large ? 0 : Scale(rest->growth, part.size, rest->size);
    if (has_whole_growth_)
      part.growth = std::min(part.growth, std::max<int64_t>(item->whole.growth, 0));
    if (takes_all && item->whole.variance == 0) part.variance = 0;

    // What is left of the item is now an estimate too.
    if (item->whole.variance) *item->whole.variance += part.variance.value_or(0);
    item->whole.size -= taken;
    item->whole.growth -= part.growth;
    item->new_size -= taken;
    rest->size = std::max<int64_t>(rest->size - part.size, 0);
    rest->growth = rest->size == 0 ? 0 : std::min(rest->growth - part.growth, rest->size);
    owners_.push_back(std::move(part));
  }

  MemoryOwner NameAlternatives(MemoryOwner owner) const {
    std::vector<std::string> names;
    int64_t room = 0;
    for (const ListedItem& item : items_) {
      if (item.new_size < std::max(owner.size / 4, least_size_)) continue;
      // Several holders' objects have one name.
      if (!item.whole.name.empty() && std::ranges::count(names, item.whole.name) == 0)
        names.push_back(item.whole.name);
      room += item.new_size;
    }
    const bool covers_it = room >= owner.size - ToleranceOf(owner) && owner.size >= least_size_;
    if (covers_it && !has_rewrites_ && names.size() > 1 && names.size() <= kMaxAlternatives)
      owner.Rename(Thing::kAlternatives, Join(names, kOr));
    return owner;
  }

  // Its pages are in many files, and there is little room for them outside one directory. That
  // must have room for all that is `unplaced`, or any of it may be in a file that is not listed.
  MemoryOwner NameDirectory(MemoryOwner owner, const MemoryOwner& unplaced) const {
    if (owner.kind == Thing::kAlternatives || has_rewrites_ || owner.size < least_size_)
      return owner;
    CommonDirectory directories;
    for (const ListedItem& item : items_) directories.Add(item.whole, item.new_size);
    const int64_t room = TotalRoom();
    const std::optional<CommonDirectory::Found> found = directories.Find(room);
    const bool has_room = room >= std::max(unplaced.size - ToleranceOf(unplaced), owner.size / 2);
    if (!found || room - found->size > owner.size / 4 || !has_room) return owner;
    owner.Rename(Thing::kTmpfsDirectory, found->path);
    return owner;
  }

  // `unplaced` is in some of the items too, and must not count twice.
  void AddRestOfItems(int64_t unplaced) {
    const int64_t room = TotalRoom();
    const bool fills_room = unplaced >= room / 10 * 9;
    for (ListedItem& item : items_) {
      const int64_t covered = fills_room ? item.new_size : Scale(item.new_size, unplaced, room);
      MemoryOwner& rest = item.whole;
      rest.size -= covered;
      rest.growth = std::clamp<int64_t>(rest.growth - covered, 0, std::max<int64_t>(rest.size, 0));
      if (covered != 0) rest.variance.reset();
      if (rest.size > 0) owners_.push_back(std::move(rest));
    }
  }

  std::vector<ListedItem> items_;
  const bool is_current_;
  const bool has_whole_growth_;
  const int64_t least_size_;
  bool has_rewrites_ = false;
  std::vector<MemoryOwner> owners_;
};

}  // namespace

std::vector<MemoryOwner> MatchOwners(std::vector<MemoryOwner> sampled, Listing listing,
                                     int64_t interval) {
  return Matcher(std::move(listing), interval).Match(std::move(sampled));
}

}  // namespace tracerd
