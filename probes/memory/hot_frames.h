// Bounds the cost of sampled pages that are reused over and over. Pure.
//
// The kernel hands out the page that was released last. So a loop that takes one page and gives it
// back gets the same frame each time, and if that frame is sampled, every turn costs two stacks.
// Such a frame is left out of the kernel's filter for a while.

#ifndef TRACERD_PROBES_MEMORY_HOT_FRAMES_H_
#define TRACERD_PROBES_MEMORY_HOT_FRAMES_H_

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>

namespace tracerd {

class HotFrames {
 public:
  static constexpr size_t kMaxFrames = 16;
  static constexpr uint64_t kAllocationsPerSecond = 1000;
  static constexpr uint64_t kRestSeconds = 5;

  void CountAllocation(uint64_t frame) { ++allocations_[frame]; }
  // Looks at what was counted since the last call. Returns whether the filter has changed.
  bool Review(uint64_t now);

  // Whether the kernel may be keeping back its release.
  bool IsLeftOut(uint64_t frame) const { return left_out_.contains(frame); }
  // With the time at which each comes back.
  const std::map<uint64_t, uint64_t>& left_out() const { return left_out_; }
  // For an event with the field `pfn`.
  std::string Filter(uint64_t stride) const;

 private:
  uint64_t reviewed_at_ = 0;
  std::unordered_map<uint64_t, uint32_t> allocations_;
  std::map<uint64_t, uint64_t> left_out_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_MEMORY_HOT_FRAMES_H_
