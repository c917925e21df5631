// Tells whether a file or an address space still has a page at some place.

#ifndef TRACERD_PROBES_MEMORY_PAGE_FINDER_H_
#define TRACERD_PROBES_MEMORY_PAGE_FINDER_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "base/unique_fd.h"
#include "probes/kernel_view/kernel_view.h"
#include "probes/memory/held_pages.h"
#include "probes/procfs/procfs.h"

namespace tracerd {

// It never waits. Of an address space, it tells only whether that is still there.
bool MayHavePage(KernelView* kernel, const PagePlace& place);

// It waits for processes' address spaces, so it belongs on a Worker.
class PageFinder {
 public:
  explicit PageFinder(Procfs proc) : proc_(std::move(proc)) {}

  // Best called before memory is short. If it fails, each search tries again.
  void Open() { kernel_ = KernelView::Open().value_or(nullptr); }
  // Those of `places` that have no page. They must be sorted.
  std::vector<PagePlace> ListGone(const std::vector<PagePlace>& places);

 private:
  // A mapping of anonymous pages. A fork shares them, so a page can be in several.
  struct Area {
    int32_t pid = 0;
    uint64_t first_index = 0;
    // In pages.
    uint64_t start = 0;
    uint64_t size = 0;
  };

  std::vector<Area> ListAreas(uint64_t anon_vma);
  bool IsInAny(const std::vector<Area>& areas, uint64_t index);

  const Procfs proc_;
  // Null if it cannot be had.
  std::shared_ptr<KernelView> kernel_;
  // The last one that was read.
  int32_t pagemap_pid_ = 0;
  UniqueFd pagemap_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_MEMORY_PAGE_FINDER_H_
