#include "probes/memory/page_states.h"

#include <algorithm>

#include "probes/kernel_view/page_structs.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

// Since Linux 6.12 the top byte of the count of mappings can be a type. The lowest is that of free
// pages, and pages of some others have no references while they are in use.
uint8_t TypeIn(uint64_t map_count) {
  constexpr uint8_t kFreeType = 0xf0;
  constexpr uint8_t kNoType = 0xff;
  const auto type = static_cast<uint8_t>(map_count >> 24);
  return type > kFreeType && type < kNoType ? type : 0;
}

PageState StateOf(const KernelLayout& layout, const PageStructs& pages, size_t index) {
  const auto of_head = [&](const KernelField& field) { return pages.OfHead(index, field); };
  const uint64_t flags = of_head(layout.page.flags);
  const uint64_t mapping = of_head(layout.page.mapping);
  const uint8_t type = TypeIn(of_head(layout.page.map_count));
  const uint8_t use = FindPageUse(layout, flags, mapping);
  return {.is_in_use =
              of_head(layout.page.references) != 0 || type != 0 || (flags & layout.masks.head) != 0,
          .place = {use != 0 ? mapping : 0, of_head(layout.page.index) + pages.PlaceInFolio(index)},
          .use = use,
          .type = type,
          .is_charged = of_head(layout.page.cgroup) != 0,
          .is_listed = (flags & layout.masks.listed) != 0};
}

}  // namespace

std::vector<PageState> ReadPageStates(KernelView* kernel, std::span<const uint64_t> pages) {
  std::vector<PageState> states;
  states.reserve(pages.size());
  while (states.size() < pages.size()) {
    const std::span<const uint64_t> batch = pages.subspan(
        states.size(), std::min<size_t>(pages.size() - states.size(), kMostKernelReads));
    const PageStructs structs(kernel, batch);
    for (size_t i = 0; i < batch.size(); ++i) states.push_back(StateOf(kernel->layout, structs, i));
  }
  return states;
}

uint8_t FindPageUse(const KernelLayout& layout, uint64_t flags, uint64_t mapping) {
  namespace use = fields::PageOwner::Use;
  constexpr uint64_t kMarks = 3;
  constexpr uint64_t kMarkOfDriver = 2;
  if (mapping == 0 || (mapping & kMarks) == kMarkOfDriver) return 0;
  if (PagePlace{mapping}.is_anonymous()) return use::kAnonymous;
  if ((flags & layout.masks.swap_backed) != 0) return use::kShared;
  return (flags & (layout.masks.dirty | layout.masks.writeback)) != 0 ? use::kWritten
                                                                      : use::kCached;
}

}  // namespace tracerd
