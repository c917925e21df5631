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
  std::string_view name;
};

constexpr ItemKind kKinds[] = {
    {kind::kTmpfsFile, Category::kShmem, "tmpfs file"},
    {kind::kDeletedTmpfsFile, Category::kShmem, "deleted file"},
    {kind::kTmpfsFiles, Category::kShmem, "tmpfs directory"},
    {kind::kMemfd, Category::kShmem, "memfd"},
    {kind::kSystemVSegment, Category::kShmem, "System V segment"},
    {kind::kSharedMapping, Category::kShmem, "shared mapping"},
    {kind::kSlabCache, Category::kSlabUnreclaimable, "slab cache"},
    {kind::kReclaimableSlabCache, Category::kSlabReclaimable, "slab cache"},
    {kind::kVmallocAreas, Category::kVmalloc, "vmalloc caller"},
    {kind::kHugePages, Category::kHugetlb, "mapping"},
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
                       .kind = known->name,
                       .name = context->trace.strings.Intern(message.Text(item::kName)),
                       .size = size_in(item::kSize),
                       .size_at_start = size_in(item::kSizeAtStart),
                       .was_written = message.Integer(item::kWasWritten) != 0};
  message.ForEach([&](const WireField& field) {
    if (field.number == item::kHolderPid)
      row.holders.push_back(context->tasks.Process(static_cast<int32_t>(field.value)));
  });
  context->trace.memory.items.push_back(std::move(row));
}

}  // namespace

std::unique_ptr<Importer> MakeInventoryImporter(ImportContext* context) {
  context->OnOwnMessage(fields::TracerdPacket::kMemoryInventory, [=](int64_t ts, MessageView list) {
    std::vector<int64_t>& times = context->trace.memory.inventory_times;
    // Each rotated file repeats the latest, and they may have been joined.
    if (!times.empty() && times.back() == ts) return;
    times.push_back(ts);
    list.ForEachMessage(fields::MemoryInventory::kItem,
                        [&](MessageView message) { AddItem(ts, message, context); });
  });
  return std::make_unique<Importer>();
}

}  // namespace tracerd
