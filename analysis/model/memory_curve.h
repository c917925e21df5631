// Follows one process's memory from its start to its end: its peaks, its swings and its shape.

#ifndef TRACERD_ANALYSIS_MODEL_MEMORY_CURVE_H_
#define TRACERD_ANALYSIS_MODEL_MEMORY_CURVE_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/model/process_memory.h"

namespace tracerd {

class MemoryCurve {
 public:
  // What was mapped in the second half of its life.
  struct LateGrowth {
    int64_t shmem = 0;
    int64_t virtual_size = 0;
  };

  // Without `may_rise` it takes far less memory, and has no rise.
  MemoryCurve(uint32_t upid, int64_t start_ts, int64_t end_ts, int64_t start_size, bool may_rise);

  // In the order of time. What comes after its end is ignored.
  void Add(int64_t ts, const Holding& holding);

  // Call it after the last Add, and before the others. It knows nothing of rises and leaks.
  ProcessMemory Finish();
  LateGrowth GrowthInSecondHalf() const;
  std::optional<Rise> FindRise(bool counts_shmem, bool skips_start_up) const;

 private:
  void AdvanceTo(int64_t ts);
  void RaisePeaks(int64_t ts, const Holding& holding);
  void CountSwings();
  MemoryPattern Shape() const;

  ProcessMemory summary_;
  Holding latest_;
  Holding halfway_;
  int64_t first_inherited_shmem_ = 0;
  int64_t size_;
  // Its size once it had started up.
  int64_t settled_size_;

  // The lowest size in each window. Both stay empty for a life too short to have a rise.
  std::vector<int64_t> windows_;
  std::vector<int64_t> windows_without_shmem_;
  int64_t window_length_;
  const bool has_windows_;

  bool is_rising_ = true;
  int64_t high_;
  int64_t low_;
  int falls_ = 0;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_MEMORY_CURVE_H_
