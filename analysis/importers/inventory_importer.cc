// Inventories of what holds memory and has a name.

#include <algorithm>
#include <cmath>

#include "analysis/importers/importers.h"

namespace tracerd {
namespace {

namespace kind = fields::MemoryInventory::Kind;
namespace item = fields::MemoryInventory::Item;

// The recorder writes far less.
constexpr size_t kLongestName = 1024;
constexpr uint32_t kMostItems = 5000;
constexpr int kMostContainersForAName = 256;

struct ItemKind {
  int64_t number;
  // Empty if each item has a place of its own.
  std::optional<Category> category;
  Thing kind;
};

constexpr ItemKind kKinds[] = {
    {kind::kTmpfsFile, Category::kShmem, Thing::kTmpfsFile},
    {kind::kDeletedTmpfsFile, Category::kShmem, Thing::kDeletedFile},
    {kind::kTmpfsFiles, Category::kShmem, Thing::kTmpfsDirectory},
    {kind::kMemfd, Category::kShmem, Thing::kMemfd},
    {kind::kSystemVSegment, Category::kShmem, Thing::kSystemVSegment},
    {kind::kSharedMapping, Category::kShmem, Thing::kSharedMapping},
    {kind::kSlabCache, Category::kSlabUnreclaimable, Thing::kSlabCache},
    {kind::kReclaimableSlabCache, Category::kSlabReclaimable, Thing::kSlabCache},
    {kind::kVmallocAreas, Category::kVmalloc, Thing::kVmallocCaller},
    {kind::kHugePages, Category::kHugetlb, Thing::kHugePageMapping},
    {kind::kSharedPages, Category::kShmem, Thing::kSharedPages},
    {kind::kCachedFile, Category::kPageCache, Thing::kCachedFile},
    {kind::kDeletedCachedFile, Category::kPageCache, Thing::kDeletedCachedFile},
    {kind::kCachedFiles, Category::kPageCache, Thing::kCachedFiles},
    {kind::kCachedDevice, Category::kPageCache, Thing::kCachedDevice},
    {kind::kSocketQueues, {}, Thing::kSocketQueues},
    {kind::kPipeBuffers, {}, Thing::kPipeBuffers},
    {kind::kBpfMaps, {}, Thing::kBpfMaps},
    {kind::kRings, {}, Thing::kRings},
    {kind::kWatches, {}, Thing::kWatches},
    {kind::kZombies, {}, Thing::kZombies},
    {kind::kThreads, {}, Thing::kThreads},
    {kind::kPageTables, {}, Thing::kPageTables},
    {kind::kDyingCgroups, {}, Thing::kDyingCgroups},
    {kind::kOpenFiles, {}, Thing::kOpenFiles},
};

Category CategoryOfPlace(int64_t number) {
  namespace place = fields::MemoryInventory::Place;
  constexpr std::pair<int64_t, Category> kPlaces[] = {
      {place::kInSlab, Category::kSlabUnreclaimable},
      {place::kInReclaimableSlab, Category::kSlabReclaimable},
      {place::kInVmalloc, Category::kVmalloc},
      {place::kInPercpu, Category::kPercpu},
      {place::kInPageTables, Category::kPageTables},
      {place::kInKernelStacks, Category::kKernelStacks},
      {place::kInTcpBuffers, Category::kSockets}};
  for (const auto& [known, category] : kPlaces) {
    if (known == number) return category;
  }
  return Category::kUnaccounted;
}

CacheFractions ReadFractions(MessageView message, int64_t size) {
  const auto fraction_in = [&](uint32_t field) {
    const int64_t part = std::clamp<int64_t>(message.Integer(field), 0, size);
    return static_cast<double>(part) / static_cast<double>(std::max<int64_t>(size, 1));
  };
  CacheFractions cache{.dirty = fraction_in(item::kDirty),
                       .writeback = fraction_in(item::kWriteback),
                       .mapped = fraction_in(item::kMapped),
                       .locked = fraction_in(item::kLocked)};
  if (message.Has(item::kActive)) cache.active = fraction_in(item::kActive);
  return cache;
}

void NoteCensus(MessageView list, TraceModel* trace) {
  namespace field = fields::MemoryInventory;
  trace->memory.is_unprivileged = list.Integer(field::kIsUnprivileged) != 0;
  if (!list.Has(field::kRoad)) return;
  const bool is_by_bpf = list.Integer(field::kRoad) == field::Road::kBpf;
  trace->SetMetadata({.name = "census_source", .text = is_by_bpf ? "BPF" : "/proc/kpageflags"});
  trace->SetMetadata({.name = "census_interval", .number = list.Integer(field::kInterval)});
}

void NoteContainerFile(MessageView message, ImportContext* context) {
  const std::string name(message.Text(item::kName).substr(0, kLongestName));
  const ContainerFile file{
      context->cgroups.Find(message.Text(item::kContainerCgroup)),
      context->trace.strings.Intern(message.Text(item::kPathInContainer).substr(0, kLongestName))};
  auto& files = context->trace.memory.container_files;
  const auto [first, last] = files.equal_range(name);
  const bool is_new =
      std::none_of(first, last, [&](const auto& known) { return known.second == file; });
  if (!is_new || file.cgroup == kNone) return;
  // A crash loop makes the same file in the cgroup of each start.
  if (std::distance(first, last) >= kMostContainersForAName) files.erase(first);
  files.emplace(name, file);
}

void AddItem(int64_t ts, MessageView message, ImportContext* context) {
  const auto* const known =
      std::ranges::find(kKinds, message.Integer(item::kKind), &ItemKind::number);
  if (known == std::end(kKinds)) return;
  const auto size_in = [&](uint32_t field) {
    return std::clamp<int64_t>(message.Integer(field), 0, kLargestSize);
  };
  InventoryItemRow row{
      .ts = ts,
      .category = known->category.value_or(CategoryOfPlace(message.Integer(item::kPlace))),
      .kind = known->kind,
      .was_written = message.Integer(item::kWasWritten) != 0,
      .name = context->trace.strings.Intern(message.Text(item::kName).substr(0, kLongestName)),
      .size = size_in(item::kSize),
      .size_at_start = size_in(item::kSizeAtStart),
      .cgroup = context->cgroups.Find(message.Text(item::kCgroup)),
      .count = size_in(item::kCount),
      .variance = std::pow(static_cast<double>(size_in(item::kError)), 2)};
  if (message.Integer(item::kIsRough) != 0) row.variance.reset();
  if (row.category == Category::kPageCache) row.cache = ReadFractions(message, row.size);
  row.more_holders = message.Integer(item::kMoreHolders);
  row.holders.fill(kNone);
  size_t holders = 0;
  message.ForEach([&](const WireField& field) {
    if (field.number == item::kHolderPid && holders < row.holders.size())
      row.holders[holders++] = context->tasks.Process(static_cast<int32_t>(field.value));
  });
  context->trace.memory.items.Add(row);
  if (message.Has(item::kContainerCgroup)) NoteContainerFile(message, context);
}

}  // namespace

std::unique_ptr<Importer> MakeInventoryImporter(ImportContext* context) {
  const auto last_ts = std::make_shared<int64_t>(-1);
  context->OnOwnMessage(fields::TracerdPacket::kMemoryInventory, [=](int64_t ts, MessageView list) {
    // Each rotated file repeats the latest, and they may have been joined.
    if (std::exchange(*last_ts, ts) == ts) return;
    const Rows<InventoryItemRow>& items = context->trace.memory.items;
    const uint32_t first = items.size();
    list.ForEachMessage(fields::MemoryInventory::kItem, [&](MessageView message) {
      if (items.size() - first < kMostItems) AddItem(ts, message, context);
    });
    NoteCensus(list, &context->trace);
    context->trace.AddFact(ts, fact::Inventory{first, items.size()});
  });
  return std::make_unique<Importer>();
}

}  // namespace tracerd
