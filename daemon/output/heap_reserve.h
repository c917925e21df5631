#ifndef TRACERD_DAEMON_OUTPUT_HEAP_RESERVE_H_
#define TRACERD_DAEMON_OUTPUT_HEAP_RESERVE_H_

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
  void GrowTo(uint64_t bytes) {
    while (size() < bytes) blocks_.emplace_back(kBlockSize, 'r');
  }
  void ShrinkTo(uint64_t bytes) {
    // The oldest lie lowest. Freeing the top of the heap would hand it back to the kernel.
    while (size() > bytes) blocks_.pop_front();
  }

 private:
  // Below the size at which malloc gives a block a mapping of its own.
  static constexpr size_t kBlockSize = 64 << 10;

  uint64_t size() const { return uint64_t{kBlockSize} * blocks_.size(); }

  std::deque<std::string> blocks_;
};

}  // namespace tracerd

#endif  // TRACERD_DAEMON_OUTPUT_HEAP_RESERVE_H_
