// The census of pages. The kernel keeps a `struct page` for each frame, which says what that frame
// is used for at this moment. One frame in each stride is read, and stands for all of them. So the
// cost depends on neither the workload nor, since the stride grows with it, the machine's size.
//
// The kernel's own counts say more than a sample can of heaps, slabs and page tables. Those samples
// serve to check the census, and only the pages of files become items.

#ifndef TRACERD_PROBES_CENSUS_PAGE_CENSUS_H_
#define TRACERD_PROBES_CENSUS_PAGE_CENSUS_H_

#include <cstdint>
#include <optional>

#include "probes/census/file_census.h"
#include "probes/census/page_frames.h"
#include "probes/kernel_view/kernel_view.h"

namespace tracerd {

// It takes tens of milliseconds, so it belongs on a Worker.
class PageCensus {
 public:
  // `kernel` is the view, or else why there is none.
  PageCensus(Procfs proc, Result<std::shared_ptr<KernelView>> kernel)
      : proc_(std::move(proc)), kernel_(std::move(kernel)) {}

  // It takes the first road that agrees with meminfo, and notes why it took no better one.
  void AddTo(Inventory* inventory, const SampleSize& size, const CgroupPaths& cgroups);
  // Whether the best road works here.
  Status TryWithBpf();

 private:
  Status AddByRoad(uint32_t road, const PageFrames& frames, uint64_t stride,
                   const CgroupPaths& cgroups, Inventory* inventory);

  const Procfs proc_;
  const Result<std::shared_ptr<KernelView>> kernel_;
  std::optional<uint64_t> page_array_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_CENSUS_PAGE_CENSUS_H_
