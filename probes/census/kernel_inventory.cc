#include "probes/census/kernel_inventory.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "probes/census/file_facts.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

namespace kind = fields::MemoryInventory::Kind;

// A machine has about one for each thread.
constexpr size_t kMaxVmallocAreas = 200'000;

// Names that were looked up and not found. The kernel keeps them until memory is short.
void SplitOffNegativeDentries(const Procfs& proc, Inventory* inventory) {
  enum Column { kAll = 0, kNegative = 4 };
  const auto dentries = inventory->items.find("slab dentry");
  const std::string text = proc.Read("/proc/sys/fs/dentry-state");
  const std::vector<std::string_view> counts = Split(text);
  if (dentries == inventory->items.end() || counts.size() <= kNegative) return;
  const int64_t all = std::max<int64_t>(LeadingNumber(counts[kAll]), 1);
  const int64_t negative = std::clamp<int64_t>(LeadingNumber(counts[kNegative]), 0, all);
  const uint64_t size = dentries->second.size / all * negative;
  dentries->second.size -= size;
  inventory->items["slab negative"] = {kind::kReclaimableSlabCache, "negative dentries", size};
}

// The ledger has these as kernel stacks.
bool MakesKernelStacks(std::string_view function) {
  constexpr std::string_view kFunctions[] = {"copy_process", "dup_task_struct", "kernel_clone",
                                             "alloc_thread_stack_node", "_do_fork"};
  return std::ranges::count(kFunctions, function) != 0;
}

}  // namespace

bool IsReclaimable(const Procfs& proc, const std::string& cache) {
  const std::string flag = proc.Read("/sys/kernel/slab/" + cache + "/reclaim_account");
  if (!flag.empty()) return flag.starts_with('1');
  // Android lets nobody read that. These are the large reclaimable ones.
  constexpr std::string_view kKnown =
      "dentry inode_cache ext4_inode_cache f2fs_inode_cache erofs_inode proc_inode_cache "
      "buffer_head radix_tree_node kmalloc-rcl-*";
  return std::ranges::any_of(
      Split(kKnown), [&](std::string_view name) { return MatchesGlob(std::string(name), cache); });
}

void AddSlabCaches(const Procfs& proc, Inventory* inventory) {
  enum Column { kName = 0, kPagesPerSlab = 5, kSlabs = 14 };
  const std::string text = proc.Read("/proc/slabinfo");
  inventory->is_unprivileged = text.empty() && geteuid() != 0;
  if (text.empty()) inventory->notes.insert("/proc/slabinfo could not be read: no cache is named.");
  for (const std::string_view line : Split(text, "\n")) {
    const std::vector<std::string_view> columns = Split(line);
    if (columns.size() <= kSlabs) continue;
    const uint64_t size =
        LeadingNumber(columns[kSlabs]) * LeadingNumber(columns[kPagesPerSlab]) * getpagesize();
    if (size < kSmallestItem) continue;
    const std::string name(columns[kName]);
    inventory->items["slab " + name] = {
        IsReclaimable(proc, name) ? kind::kReclaimableSlabCache : kind::kSlabCache, name, size};
  }
  SplitOffNegativeDentries(proc, inventory);
}

SlabObject FindSlabObject(const Procfs& proc, const Inventory& inventory,
                          const std::string& cache) {
  const std::string top = "/sys/kernel/slab/";
  const uint64_t slab_size = uint64_t{1} * getpagesize()
                             << LeadingNumber(proc.Read(top + cache + "/order"));
  const uint64_t objects = LeadingNumber(proc.Read(top + cache + "/objs_per_slab"));
  SlabObject object{cache, objects == 0 ? 0 : slab_size / objects};
  const std::string merged = ReadLink(proc.PathOf(top + cache));
  for (const auto& [key, item] : inventory.items) {
    if (!merged.empty() && item.kind == kind::kSlabCache &&
        ReadLink(proc.PathOf(top + item.name)) == merged)
      object.cache = item.name;
  }
  return object;
}

void AddVmallocAreas(const Procfs& proc, Inventory* inventory) {
  constexpr std::string_view kPagesKey = " pages=";
  std::ifstream file(proc.PathOf("/proc/vmallocinfo"));
  if (!file) inventory->notes.insert("/proc/vmallocinfo could not be read: no caller is named.");
  // START-END SIZE FUNCTION+OFFSET/SIZE [MODULE] pages=N vmalloc
  size_t areas = 0;
  for (std::string text; std::getline(file, text);) {
    if (++areas > kMaxVmallocAreas) {
      inventory->notes.insert(fmt::format("An inventory reached its bound of {} vmalloc areas.",
                                          FormatCount(kMaxVmallocAreas)));
      return;
    }
    const std::string_view line = text;
    const size_t pages_at = line.find(kPagesKey);
    const std::vector<std::string_view> words = Split(line.substr(0, pages_at));
    if (pages_at == std::string_view::npos || words.size() < 3) continue;
    std::string caller(words[2].substr(0, words[2].find_first_of("+.")));
    if (MakesKernelStacks(caller)) continue;
    if (words.size() > 3) caller.append(" ").append(words[3]);
    InventoryItem& item = inventory->items["vmalloc " + caller];
    item.kind = kind::kVmallocAreas;
    item.name = caller;
    item.size += LeadingNumber(line.substr(pages_at + kPagesKey.size())) * getpagesize();
  }
}

}  // namespace tracerd
