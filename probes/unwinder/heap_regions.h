// Tells an allocator's heap from other anonymous memory. In a heap, the code that first touches a
// page is seldom the code that keeps it.

#ifndef TRACERD_PROBES_UNWINDER_HEAP_REGIONS_H_
#define TRACERD_PROBES_UNWINDER_HEAP_REGIONS_H_

#include <cstdint>
#include <string_view>
#include <vector>

namespace tracerd {

class HeapRegions {
 public:
  // From the text of /proc/PID/maps.
  explicit HeapRegions(std::string_view maps);

  bool Overlap(uint64_t start, uint64_t end) const;

 private:
  std::vector<std::pair<uint64_t, uint64_t>> regions_;
  // The process has gone, or has an allocator whose mappings look like any others.
  bool may_all_be_heap_ = false;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_UNWINDER_HEAP_REGIONS_H_
