#include "analysis/memory/owners/main_owners.h"

#include <algorithm>
#include <map>
#include <set>

#include "analysis/memory/owners/common_directory.h"
#include "analysis/memory/thresholds.h"

namespace tracerd {
namespace {

using Owners = std::vector<MemoryOwner>;

struct Weight {
  void Add(const MemoryOwner& owner) {
    size += owner.size;
    growth += owner.growth;
    ++count;
  }
  // What has grown matters more than what was there.
  int64_t Interest() const { return std::max(growth, size / 8); }

  int64_t size = 0;
  int64_t growth = 0;
  int count = 0;
};

void NameCrowdsByDirectory(Owners* owners) {
  constexpr int kLeastCrowd = 9;
  const auto directory_of = [](const MemoryOwner& owner) {
    return owner.kind == Thing::kTmpfsFile ? owner.name.substr(0, owner.name.rfind('/')) : "";
  };
  std::map<std::string, Weight> files;
  std::map<std::string, Weight> directories;
  for (const MemoryOwner& owner : *owners) {
    files[owner.name].Add(owner);
    directories[directory_of(owner)].Add(owner);
  }
  for (MemoryOwner& owner : *owners) {
    const std::string directory = directory_of(owner);
    const Weight& file = files[owner.name];
    const Weight& siblings = directories[directory];
    if (directory.empty() || siblings.count < kLeastCrowd || file.size >= siblings.size / 4 ||
        file.growth > siblings.growth / 4)
      continue;
    owner.Rename(Thing::kTmpfsDirectory, directory);
    owner.holders.clear();
  }
}

void KeepOnlyMainNames(Owners* owners) {
  constexpr size_t kMainThings = 8;
  std::map<std::string, Weight> weights;
  for (const MemoryOwner& owner : *owners) {
    if (!owner.name.empty()) weights[owner.name].Add(owner);
  }
  std::vector<std::pair<std::string, Weight>> things(weights.begin(), weights.end());
  std::ranges::stable_sort(things, std::greater(),
                           [](const auto& thing) { return thing.second.Interest(); });
  for (size_t place = 0; place < std::min(things.size(), kMainThings); ++place)
    weights.erase(things[place].first);
  for (MemoryOwner& owner : *owners) {
    if (!weights.contains(owner.name)) continue;
    owner.Rename(Thing::kSmallerThings, "");
    owner.allocator = StringId::kNull;
    owner.holders.clear();
  }
}

Owners MergeByProgram(const TraceModel& trace, const Owners& owners) {
  constexpr size_t kMostLoneProcesses = 3;
  std::map<std::tuple<Thing, std::string_view, StringId, std::string_view>, OwnerPieces> groups;
  for (const MemoryOwner& owner : owners)
    groups[{owner.kind, owner.name, owner.allocator, trace.ProgramOf(owner.upid)}].push_back(
        &owner);
  Owners merged;
  for (const auto& [key, pieces] : groups) {
    std::map<uint32_t, OwnerPieces> parts;
    for (const MemoryOwner* const piece : pieces) {
      const bool stands_alone = pieces.size() <= kMostLoneProcesses;
      // One that nothing explains is no piece of a nameless process.
      parts[stands_alone || piece->upid == kNone ? piece->upid : 0].push_back(piece);
    }
    for (const auto& [upid, part] : parts) merged.push_back(MergeOwners(part));
  }
  return merged;
}

// It is known if it is for all of them.
std::optional<CacheFractions> MergeFractions(const OwnerPieces& pieces) {
  double size = 0;
  for (const MemoryOwner* const piece : pieces) size += static_cast<double>(piece->size);
  CacheFractions sum{.active = 0};
  for (const MemoryOwner* const piece : pieces) {
    if (!piece->cache) return std::nullopt;
    const double weight = static_cast<double>(piece->size) / std::max(size, 1.0);
    sum.dirty += weight * piece->cache->dirty;
    sum.writeback += weight * piece->cache->writeback;
    sum.mapped += weight * piece->cache->mapped;
    sum.locked += weight * piece->cache->locked;
    if (!piece->cache->active) sum.active.reset();
    if (sum.active) *sum.active += weight * *piece->cache->active;
  }
  return sum;
}

}  // namespace

MemoryOwner MergeOwners(const OwnerPieces& pieces) {
  MemoryOwner sum = *std::ranges::max(pieces, {}, &MemoryOwner::size);
  sum.size = sum.growth = sum.count = 0;
  sum.cache = MergeFractions(pieces);
  sum.variance.reset();
  std::set<uint32_t> processes;
  int64_t under_its_name = 0;
  CommonDirectory directories;
  for (const MemoryOwner* const piece : pieces) {
    sum.size += piece->size;
    sum.growth += piece->growth;
    sum.count += piece->count;
    if (piece->variance) sum.variance = sum.variance.value_or(0) + *piece->variance;
    if (piece->cgroup != sum.cgroup) sum.cgroup = kNone;
    if (piece->upid != kNone) processes.insert(piece->upid);
    if (piece->name == sum.name) under_its_name += piece->size;
    directories.Add(*piece, piece->size);
  }
  sum.processes = std::ssize(processes);
  if (under_its_name >= sum.size / 4 * 3) return sum;
  const std::optional<CommonDirectory::Found> directory = directories.Find(sum.size);
  if (directory) sum.Rename(Thing::kTmpfsDirectory, directory->path);
  sum.has_more_names = !directory;
  return sum;
}

Owners PickMainOwners(const TraceModel& trace, Owners owners) {
  constexpr size_t kLargestKept = 10;
  constexpr size_t kMostGrownKept = 15;
  NameCrowdsByDirectory(&owners);
  KeepOnlyMainNames(&owners);
  owners = MergeByProgram(trace, owners);
  std::erase_if(owners, [](const MemoryOwner& owner) { return owner.size < kMebibyte / 2; });

  std::ranges::stable_sort(owners, std::greater(), &MemoryOwner::size);
  const int64_t least_size = owners.size() > kLargestKept ? owners[kLargestKept - 1].size : 0;
  std::ranges::stable_sort(owners, std::greater(), &MemoryOwner::growth);
  Owners main;
  for (MemoryOwner& owner : owners) {
    if (main.size() < kMostGrownKept || owner.size >= least_size) main.push_back(std::move(owner));
  }
  std::ranges::stable_sort(main, std::greater(), [](const MemoryOwner& owner) {
    return Weight{owner.size, owner.growth}.Interest();
  });
  main.resize(std::min(main.size(), kLargestKept + kMostGrownKept));
  return main;
}

}  // namespace tracerd
