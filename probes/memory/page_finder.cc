#include "probes/memory/page_finder.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "probes/procfs/task_facts.h"

namespace tracerd {
namespace {

// A file's pages are in a radix tree. The low bits of an entry mark a node, or a page that has
// left.
bool IsInFile(KernelView* kernel, const PagePlace& place) {
  constexpr uint64_t kSlots = 64;
  constexpr uint64_t kNodeMark = 2;
  constexpr uint64_t kLeastNode = 4096;
  const KernelLayout& layout = kernel->layout;
  uint64_t entry = kernel->Read(place.mapping, layout.mapping.first_entry);
  uint64_t index = place.index;
  for (uint64_t above = 64; (entry & 3) == kNodeMark && entry > kLeastNode;) {
    const uint64_t node = entry - kNodeMark;
    const uint64_t shift = kernel->Read(node, layout.xarray_node.shift);
    if (shift >= std::exchange(above, shift) || index >> shift >= kSlots) return false;
    entry = kernel->Read(
        node + layout.xarray_node.slots.offset() + (index >> shift) * sizeof(entry), kWord);
    // What is not a node has all of its slot's indices.
    const bool is_node = (entry & 3) == kNodeMark && entry > kLeastNode;
    index = is_node ? index % (uint64_t{1} << shift) : 0;
  }
  return index == 0 && entry != 0 && (entry & 1) == 0;
}

}  // namespace

bool MayHavePage(KernelView* kernel, const PagePlace& place) {
  return place.is_anonymous() ? kernel->Read(place.mapping - 1, kernel->layout.anon_vma.tree) != 0
                              : IsInFile(kernel, place);
}

std::vector<PagePlace> PageFinder::ListGone(const std::vector<PagePlace>& places) {
  if (kernel_ == nullptr) Open();
  // To claim pages that cannot be checked would make leaks up.
  if (kernel_ == nullptr) return places;
  const bool may_read_pagemaps = MayHoldAddressSpaces(proc_);
  std::vector<PagePlace> gone;
  uint64_t mapping = 0;
  std::vector<Area> areas;
  for (const PagePlace& place : places) {
    if (!place.is_anonymous()) {
      if (!IsInFile(kernel_.get(), place)) gone.push_back(place);
      continue;
    }
    if (std::exchange(mapping, place.mapping) != place.mapping)
      areas = ListAreas(place.mapping - 1);
    if (may_read_pagemaps ? !IsInAny(areas, place.index) : areas.empty()) gone.push_back(place);
  }
  pagemap_pid_ = 0;
  pagemap_ = {};
  return gone;
}

std::vector<PageFinder::Area> PageFinder::ListAreas(uint64_t anon_vma) {
  constexpr size_t kMostAreas = 10'000;
  const KernelLayout& layout = kernel_->layout;
  const uint64_t page_size = getpagesize();
  std::vector<Area> areas;
  std::vector<uint64_t> nodes = {kernel_->Read(anon_vma, layout.anon_vma.tree)};
  while (!nodes.empty() && areas.size() < kMostAreas) {
    const uint64_t node = nodes.back();
    nodes.pop_back();
    if (node == 0) continue;
    const auto [left, right] =
        kernel_->ReadAll(node, layout.tree_node.left, layout.tree_node.right);
    nodes.insert(nodes.end(), {left, right});
    const uint64_t vma = kernel_->Read(node - layout.vma_link.node.offset(), layout.vma_link.vma);
    const auto [start, end, first_index, space] = kernel_->ReadAll(
        vma, layout.vma.start, layout.vma.end, layout.vma.first_index, layout.vma.space);
    const uint64_t pid = kernel_->Read(kernel_->Read(space, layout.space.owner), layout.task.pid);
    areas.push_back(
        {static_cast<int32_t>(pid), first_index, start / page_size, (end - start) / page_size});
  }
  return areas;
}

bool PageFinder::IsInAny(const std::vector<Area>& areas, uint64_t index) {
  constexpr uint64_t kPresent = uint64_t{1} << 63;
  return std::ranges::any_of(areas, [&](const Area& area) {
    if (index - area.first_index >= area.size) return false;
    if (std::exchange(pagemap_pid_, area.pid) != area.pid)
      pagemap_ = OpenFile(proc_.PathOfTaskFile(area.pid, "pagemap"), O_RDONLY).value_or({});
    // If it may not be read, the mapping has to do.
    uint64_t entry = kPresent;
    const auto offset =
        static_cast<off64_t>((area.start + index - area.first_index) * sizeof(entry));
    return pread64(pagemap_.get(), &entry, sizeof(entry), offset) != 0 && (entry & kPresent) != 0;
  });
}

}  // namespace tracerd
