// Reads what the kernel's `struct page`s say of their pages.

#ifndef TRACERD_PROBES_MEMORY_PAGE_STATES_H_
#define TRACERD_PROBES_MEMORY_PAGE_STATES_H_

#include <span>
#include <vector>

#include "probes/kernel_view/kernel_view.h"
#include "probes/memory/held_frames.h"

namespace tracerd {

// `pages` are the addresses of the structures.
std::vector<PageState> ReadPageStates(KernelView* kernel, std::span<const uint64_t> pages);

// A PageOwner.Use, from two words of a movable folio. Zero if it has no mapping.
uint8_t FindPageUse(const KernelLayout& layout, uint64_t flags, uint64_t mapping);

}  // namespace tracerd

#endif  // TRACERD_PROBES_MEMORY_PAGE_STATES_H_
