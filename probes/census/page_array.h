// Finds the kernel's array of `struct page`s, which has a random address and no symbol.
//
// A page of our own gives one pointer into it. The array begins on a section's bound, so that
// leaves one frame in each section that the page can be. It is the one whose count of mappings
// follows ours. /proc/self/pagemap would simply tell, but only with CAP_SYS_ADMIN.

#ifndef TRACERD_PROBES_CENSUS_PAGE_ARRAY_H_
#define TRACERD_PROBES_CENSUS_PAGE_ARRAY_H_

#include <cstdint>

#include "probes/census/page_frames.h"
#include "probes/kernel_view/kernel_view.h"

namespace tracerd {

// Where the `struct page` of frame zero is, or would be.
Result<uint64_t> FindPageArray(KernelView* kernel, const PageFrames& frames);

}  // namespace tracerd

#endif  // TRACERD_PROBES_CENSUS_PAGE_ARRAY_H_
