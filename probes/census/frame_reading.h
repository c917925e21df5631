// The two roads by which a census learns what its sampled frames are used for.

#ifndef TRACERD_PROBES_CENSUS_FRAME_READING_H_
#define TRACERD_PROBES_CENSUS_FRAME_READING_H_

#include <cstdint>

#include "probes/census/page_frames.h"
#include "probes/census/page_tally.h"
#include "probes/kernel_view/kernel_view.h"

namespace tracerd {

// It takes a system call or two for each frame, and cannot tell a page's file.
PageTally TallyByFlags(const PageFrames& frames, uint64_t stride);

// Reads each frame's `struct page`. Free pages and users' pages, which are nearly all, look alike
// in every kernel. For the rest it asks /proc, since their marks change from version to version.
PageTally TallyByStructs(const PageFrames& frames, uint64_t stride, KernelView* kernel,
                         uint64_t page_array);

}  // namespace tracerd

#endif  // TRACERD_PROBES_CENSUS_FRAME_READING_H_
