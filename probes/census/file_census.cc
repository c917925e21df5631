#include "probes/census/file_census.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "base/directory_groups.h"
#include "probes/census/file_facts.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

namespace kind = fields::MemoryInventory::Kind;

// A file of fewer intervals is too often missed to stand only for itself.
constexpr uint64_t kIntervalsOfLargeFile = 4;
// A directory's sum of fewer samples says too little.
constexpr uint64_t kLeastSamples = 8;
// An item has at least one part in so many of the cache, which bounds their number.
constexpr uint64_t kMostItems = 500;
// So many pages of small files are followed to their directories, at most.
constexpr uint64_t kMostFollowed = 2048;

struct SampledFile {
  std::span<const FilePage> pages;
  uint64_t size = 0;
};

// Sorts the pages by file.
std::vector<SampledFile> GroupByFile(std::vector<FilePage>* pages, KernelFiles* files) {
  std::ranges::sort(*pages, {}, &FilePage::mapping);
  std::vector<SampledFile> groups;
  std::vector<uint64_t> mappings;
  for (auto first = pages->begin(); first != pages->end();) {
    const auto end =
        std::ranges::upper_bound(first, pages->end(), first->mapping, {}, &FilePage::mapping);
    groups.push_back({{first, end}});
    mappings.push_back(first->mapping);
    first = end;
  }
  const std::vector<uint64_t> sizes = files->Measure(mappings);
  for (size_t i = 0; i < groups.size(); ++i) groups[i].size = sizes[i];
  return groups;
}

// It has been replaced by something else if its size is nothing like its samples.
bool IsLarge(const SampledFile& file, uint64_t least, uint64_t interval) {
  constexpr uint64_t kMostForEachSample = 16;
  return file.size >= least && file.size <= file.pages.size() * interval * kMostForEachSample;
}

std::string PathOfCgroup(const CgroupPaths& cgroups, uint64_t inode) {
  const auto found = cgroups.find(inode);
  return found != cgroups.end() ? found->second : "";
}

class CacheLister {
 public:
  CacheLister(const PageTally& tally, bool tells_active, const CgroupPaths& cgroups,
              Inventory* inventory)
      : interval_(tally.interval),
        least_size_(std::max({kSmallestItem, kIntervalsOfLargeFile * interval_,
                              tally.SizeOf(PageUse::kCached) / kMostItems})),
        tells_active_(tells_active),
        cgroups_(cgroups),
        inventory_(inventory) {}

  void AddNamed(std::vector<FilePage> pages, KernelFiles* files) {
    std::vector<FilePage> of_small_files;
    for (const SampledFile& sampled : GroupByFile(&pages, files)) {
      const KernelFile file = IsLarge(sampled, least_size_, interval_)
                                  ? files->Describe(sampled.pages.front().mapping)
                                  : KernelFile();
      if (file.name.empty()) {
        of_small_files.insert(of_small_files.end(), sampled.pages.begin(), sampled.pages.end());
      } else {
        AddLargeFile(file, sampled);
      }
    }
    AddSmallFiles(of_small_files, files);
  }

  void AddNameless(const std::vector<FilePage>& pages) {
    for (const FilePage& page : pages) AddSample("", page, interval_);
  }

 private:
  InventoryItem& ItemFor(const std::string& key, uint32_t item_kind, std::string_view name,
                         const FilePage& page) {
    const auto [entry, is_new] =
        inventory_->items.try_emplace(fmt::format("cached {} {}", page.cgroup, key));
    if (is_new) {
      entry->second = {.kind = item_kind,
                       .name = std::string(name),
                       .cgroup = PathOfCgroup(cgroups_, page.cgroup),
                       .cache = CachedParts{.tells_active = tells_active_}};
    }
    return entry->second;
  }

  static void Count(const FilePage& page, uint64_t weight, InventoryItem* item) {
    item->size += weight;
    CachedParts& parts = *item->cache;
    if (page.is_dirty) parts.dirty += weight;
    if (page.is_under_writeback) parts.writeback += weight;
    if (page.is_mapped) parts.mapped += weight;
    if (page.is_active) parts.active += weight;
    if (page.is_locked) parts.locked += weight;
  }

  void AddSample(std::string_view directory, const FilePage& page, uint64_t weight) {
    InventoryItem& item = ItemFor(std::string(directory), kind::kCachedFiles, directory, page);
    Count(page, weight, &item);
    item.variance += static_cast<double>(weight) * static_cast<double>(weight);
  }

  void AddLargeFile(const KernelFile& file, const SampledFile& sampled) {
    uint32_t item_kind = file.is_deleted ? kind::kDeletedCachedFile : kind::kCachedFile;
    if (file.is_block_device) item_kind = kind::kCachedDevice;
    // Each subvolume of a btrfs numbers its own inodes.
    const std::string key = KeyOfFile(file.device, file.inode) + file.name;
    const uint64_t count = sampled.pages.size();
    const bool is_split = std::ranges::any_of(sampled.pages, [&](const FilePage& page) {
      return page.cgroup != sampled.pages.front().cgroup;
    });
    InventoryItem* item = nullptr;
    for (uint64_t i = 0; i < count; ++i) {
      const FilePage& page = sampled.pages[i];
      if (item == nullptr || is_split) {
        item = &ItemFor(key, item_kind, file.name, page);
        item->holders = inventory_->open_files.HoldersOf(file.inode, file.name);
      }
      // These add up to the size, to the byte.
      const uint64_t weight = (sampled.size + i) / count;
      Count(page, weight, item);
      if (is_split) item->variance += static_cast<double>(weight) * static_cast<double>(weight);
    }
  }

  void AddSmallFiles(const std::vector<FilePage>& pages, KernelFiles* files) {
    const uint64_t step = pages.size() / kMostFollowed + 1;
    const uint64_t weight = step * interval_;
    // By cgroup: some of its pages, each with its file's directory.
    std::map<uint64_t, std::vector<std::pair<FilePage, std::string>>> followed;
    for (size_t i = 0; i < pages.size(); i += step) {
      const std::string name = files->Describe(pages[i].mapping).name;
      followed[pages[i].cgroup].emplace_back(pages[i], ParentDirectoryOf(name));
    }
    const auto least = static_cast<int64_t>(std::max(least_size_, kLeastSamples * weight));
    for (const auto& [cgroup, samples] : followed) {
      std::vector<SizedPath> paths;
      for (const auto& [page, directory] : samples)
        paths.push_back({directory, static_cast<int64_t>(weight)});
      const std::vector<std::string_view> groups = GroupByDirectory(paths, least);
      for (size_t i = 0; i < samples.size(); ++i) AddSample(groups[i], samples[i].first, weight);
    }
  }

  const uint64_t interval_;
  const uint64_t least_size_;
  const bool tells_active_;
  const CgroupPaths& cgroups_;
  Inventory* const inventory_;
};

// Empty unless one has most of them.
std::string FindMainCgroup(std::span<const FilePage> pages, const CgroupPaths& cgroups) {
  std::map<uint64_t, size_t> counts;
  for (const FilePage& page : pages) {
    if (++counts[page.cgroup] * 4 >= pages.size() * 3) return PathOfCgroup(cgroups, page.cgroup);
  }
  return "";
}

// As a listing would have had it, with its key.
std::pair<std::string, InventoryItem> ItemOfShared(const KernelFile& file, uint64_t size,
                                                   const Inventory& inventory) {
  constexpr std::string_view kMemfdPrefix = "memfd:";
  const std::string key = KeyOfFile(file.device, file.inode);
  if (file.name.starts_with('/'))
    return {key, {file.is_deleted ? kind::kDeletedTmpfsFile : kind::kTmpfsFile, file.name}};
  if (file.name.starts_with(kMemfdPrefix))
    return {key, {kind::kMemfd, file.name.substr(kMemfdPrefix.size())}};
  if (file.name == "dev/zero")
    return {key, {kind::kSharedMapping, std::string(kSharedMappingName)}};
  if (!file.name.starts_with("SYSV")) return {key, {kind::kSharedPages, file.name}};
  // Each IPC namespace numbers its own segments, and only this one's are listed.
  const auto listed = inventory.items.find(KeyOfSegment(file.inode));
  const bool is_listed = listed != inventory.items.end() && listed->second.size >= size / 2;
  return {is_listed ? listed->first : "foreign " + key + file.name,
          {kind::kSystemVSegment, fmt::format("{} (of another IPC namespace)", file.inode)}};
}

}  // namespace

void AddCachedFiles(const PageTally& tally, bool tells_active, KernelFiles* files,
                    const CgroupPaths& cgroups, Inventory* inventory) {
  CacheLister lister(tally, tells_active, cgroups, inventory);
  files != nullptr ? lister.AddNamed(tally.cached, files) : lister.AddNameless(tally.cached);
}

void AddSharedPages(const PageTally& tally, KernelFiles* files, const CgroupPaths& cgroups,
                    Inventory* inventory) {
  std::vector<FilePage> pages = tally.shared;
  std::vector<SampledFile> found = GroupByFile(&pages, files);
  std::ranges::sort(found, std::greater(), &SampledFile::size);
  found.resize(std::min<size_t>(found.size(), kMostItems));
  for (const SampledFile& sampled : found) {
    if (!IsLarge(sampled, kSmallestItem, tally.interval)) continue;
    const KernelFile file = files->Describe(sampled.pages.front().mapping);
    auto [key, like] = ItemOfShared(file, sampled.size, *inventory);
    // In a tmpfs that was walked, it is new, or else in the sum of what the walk had no time for.
    const bool is_accounted_for =
        inventory->walked_devices.contains(file.device) && !file.is_deleted;
    if (file.name.empty() || (is_accounted_for && !inventory->items.contains(key))) continue;
    like.device = file.device;
    InventoryItem& item = inventory->items.try_emplace(key, std::move(like)).first->second;
    if (item.size == 0) item.size = sampled.size;
    item.cgroup = FindMainCgroup(sampled.pages, cgroups);
  }
}

}  // namespace tracerd
