// Inventories of what holds memory and has a name.

#include <algorithm>

#include "analysis/importers/importers.h"

namespace tracerd {
namespace {

namespace kind = fields::MemoryInventory::Kind;
namespace item = fields::MemoryInventory::Item;

struct ItemKind {
  int64_t number;
  Category category;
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
};

void AddItem(int64_t ts, MessageView message, ImportContext* context) {
  const auto* const known =
      std::ranges::find(kKinds, message.Integer(item::kKind), &ItemKind::number);
  if (known == std::end(kKinds)) return;
  const auto size_in = [&](uint32_t field) {
    return std::clamp<int64_t>(message.Integer(field), 0, kLargestSize);
  };
  InventoryItemRow row{.ts = ts,
                       .category = known->category,
                       .kind = known->kind,
                       .was_written = message.Integer(item::kWasWritten) != 0,
                       .name = context->trace.strings.Intern(message.Text(item::kName)),
                       .size = size_in(item::kSize),
                       .size_at_start = size_in(item::kSizeAtStart)};
  row.holders.fill(kNone);
  size_t holders = 0;
  message.ForEach([&](const WireField& field) {
    if (field.number == item::kHolderPid && holders < row.holders.size())
      row.holders[holders++] = context->tasks.Process(static_cast<int32_t>(field.value));
  });
  context->trace.memory.items.Add(row);
}

}  // namespace

std::unique_ptr<Importer> MakeInventoryImporter(ImportContext* context) {
  const auto last_ts = std::make_shared<int64_t>(-1);
  context->OnOwnMessage(fields::TracerdPacket::kMemoryInventory, [=](int64_t ts, MessageView list) {
    // Each rotated file repeats the latest, and they may have been joined.
    if (std::exchange(*last_ts, ts) == ts) return;
    const Rows<InventoryItemRow>& items = context->trace.memory.items;
    const uint32_t first = items.size();
    list.ForEachMessage(fields::MemoryInventory::kItem,
                        [&](MessageView message) { AddItem(ts, message, context); });
    context->trace.AddFact(ts, fact::Inventory{first, items.size()});
  });
  return std::make_unique<Importer>();
}

}  // namespace tracerd
