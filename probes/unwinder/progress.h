// What the unwinder is doing, in memory that it shares with the probes. If it dies or hangs, they
// learn from this which file is to blame.

#ifndef TRACERD_PROBES_UNWINDER_PROGRESS_H_
#define TRACERD_PROBES_UNWINDER_PROGRESS_H_

#include <atomic>
#include <cstdint>

namespace tracerd {

// The descriptors that the unwinder is started with.
inline constexpr int kUnwinderSocket = 3;
inline constexpr int kUnwinderProgress = 4;

struct UnwinderProgress {
  void Begin(uint64_t file_device, uint64_t file_inode, bool lines = false) {
    device = file_device;
    inode = file_inode;
    reads_lines = lines;
    ++steps;
  }

  std::atomic<uint64_t> steps;
  // Of the file that it reads. Zero for none.
  std::atomic<uint64_t> device;
  std::atomic<uint64_t> inode;
  std::atomic<bool> reads_lines;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_UNWINDER_PROGRESS_H_
