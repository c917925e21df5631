#include "probes/unwinder/heap_regions.h"

#include <algorithm>
#include <array>

#include "probes/procfs/memory_maps.h"

namespace tracerd {
namespace {

// glibc gives each further arena such a piece of the address space, aligned to its size. The part
// that is not in use yet has no access.
constexpr uint64_t kArenaSize = 64 << 20;

bool IsArena(const MemoryMap& map, const MemoryMap* next) {
  if (!map.path.empty() || !map.access.starts_with("rw") || map.start % kArenaSize != 0)
    return false;
  const bool has_reserve = next != nullptr && next->start == map.end && next->access == "---p";
  return (has_reserve ? next->end : map.end) % kArenaSize == 0;
}

bool IsNamedHeap(std::string_view path) {
  return path == "[heap]" || path.starts_with("[anon:libc_malloc") ||
         path.starts_with("[anon:scudo") || path.starts_with("[anon: glibc: malloc");
}

bool IsOtherAllocator(std::string_view path) {
  return std::ranges::any_of(std::array{"/libjemalloc", "/libtcmalloc", "/libmimalloc", "/ld-musl"},
                             [&](const char* name) { return path.find(name) != path.npos; });
}

}  // namespace

HeapRegions::HeapRegions(std::string_view maps) {
  const std::vector<MemoryMap> all = ParseMemoryMaps(maps);
  may_all_be_heap_ = all.empty();
  for (const MemoryMap& map : all) {
    const MemoryMap* const next = &map == &all.back() ? nullptr : &map + 1;
    if (IsNamedHeap(map.path) || IsArena(map, next)) regions_.emplace_back(map.start, map.end);
    may_all_be_heap_ |= IsOtherAllocator(map.path);
  }
}

bool HeapRegions::Overlap(uint64_t start, uint64_t end) const {
  return may_all_be_heap_ || std::ranges::any_of(regions_, [&](const auto& region) {
           return region.first < end && start < region.second;
         });
}

}  // namespace tracerd
