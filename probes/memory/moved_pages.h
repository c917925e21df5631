// The samples whose pages the kernel has moved, as in compaction or when it makes a huge page.
//
// Their new frames are not sampled, so those tell nothing of their release. But a page's place in
// its file or its address space stays the same, and that is looked at from time to time.

#ifndef TRACERD_PROBES_MEMORY_MOVED_PAGES_H_
#define TRACERD_PROBES_MEMORY_MOVED_PAGES_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>

#include "base/worker.h"
#include "probes/memory/held_pages.h"
#include "probes/memory/page_finder.h"
#include "probes/procfs/cpu_budget.h"

namespace tracerd {

class MovedPages {
 public:
  // It gets the name of each sample whose page has gone.
  using OnRelease = std::function<void(uint64_t name)>;

  // `stride` is in pages.
  MovedPages(EventLoop* loop, const Procfs& proc, uint64_t stride, OnRelease on_release);

  // Call it as the recording starts. The kernel moves pages when memory is short, which is no time
  // to ask it for a program and its maps.
  void Prepare();

  // Returns the name that the sample goes by from now on.
  uint64_t Add(const PagePlace& place);
  // A new page has been sampled there.
  void OnAllocation(const PagePlace& place);

  // The first keeps to a budget, and the second looks at once.
  void CheckIfDue();
  void Check(const Callback& done);

 private:
  const uint64_t stride_;
  const OnRelease on_release_;
  // Only the worker's thread uses it.
  const std::shared_ptr<PageFinder> finder_;
  std::multimap<PagePlace, uint64_t> names_;
  uint64_t last_name_ = 0;
  CpuBudget budget_;
  Worker worker_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_MEMORY_MOVED_PAGES_H_
