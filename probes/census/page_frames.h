// The machine's page frames: which there are, which are sampled, and what /proc says of one.

#ifndef TRACERD_PROBES_CENSUS_PAGE_FRAMES_H_
#define TRACERD_PROBES_CENSUS_PAGE_FRAMES_H_

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/status.h"
#include "base/unique_fd.h"
#include "probes/procfs/procfs.h"

namespace tracerd {

// What bounds the cost of a census, on a machine of any size.
struct SampleSize {
  uint64_t most_samples = 0;
  uint64_t least_interval = 0;
};
inline constexpr SampleSize kFineSample = {131'072, 64 << 10};
inline constexpr SampleSize kCoarseSample = {8192, 1 << 20};

class PageFrames {
 public:
  // Only root may.
  static Result<PageFrames> Open(const Procfs& proc);

  // The frames that have the same place in their section as `number` has.
  std::vector<uint64_t> ListLikePlaces(uint64_t number) const;
  // In frames, and a power of two.
  uint64_t ChooseStride(const SampleSize& size) const;
  // Passes on one frame of each stride, a few dozen at a time.
  void ForEachSample(uint64_t stride,
                     const std::function<void(std::span<const uint64_t>)>& on_frames) const;

  // Bits of <linux/kernel-page-flags.h>.
  uint64_t FlagsOf(uint64_t frame) const;
  // The inode of the cgroup that it is charged to or, if that was removed, of its nearest ancestor.
  uint64_t CgroupOf(uint64_t frame) const;
  uint64_t MapCountOf(uint64_t frame) const;

 private:
  struct Range {
    uint64_t first = 0;
    uint64_t end = 0;
  };

  bool IsHole(const Range& part) const;

  // They may have holes.
  std::vector<Range> zones_;
  uint64_t present_frames_ = 0;
  UniqueFd flags_;
  UniqueFd cgroups_;
  UniqueFd map_counts_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_CENSUS_PAGE_FRAMES_H_
