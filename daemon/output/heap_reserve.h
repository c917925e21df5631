#ifndef TRACERD_DAEMON_OUTPUT_HEAP_RESERVE_H_
#define TRACERD_DAEMON_OUTPUT_HEAP_RESERVE_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>

namespace tracerd {

// Memory that is taken from the kernel before it is needed. A flight recorder fills its ring and
// saves it just when the machine has none left, and asking then would have more processes killed.
// What the reserve gives up stays in the heap, where the next allocations find it.
class HeapReserve {
 public:
  // Takes only a step, since fresh memory is slow to touch. Returns whether it has got there.
  bool GrowTowards(uint64_t bytes) {
    const uint64_t goal = std::min(bytes, size() + kStepSize);
    while (size() < goal) blocks_.emplace_back(kBlockSize, 'r');
    return size() >= bytes;
  }
  void ShrinkTo(uint64_t bytes) {
    // The oldest lie lowest. Freeing the top of the heap would hand it back to the kernel.
    while (size() > bytes) blocks_.pop_front();
  }

 private:
  // Below the size at which malloc gives a block a mapping of its own.
  static constexpr size_t kBlockSize = 64 << 10;
  static constexpr size_t kStepSize = 1 << 20;

  uint64_t size() const { return uint64_t{kBlockSize} * blocks_.size(); }

  std::deque<std::string> blocks_;
};

}  // namespace tracerd

#endif  // TRACERD_DAEMON_OUTPUT_HEAP_RESERVE_H_
