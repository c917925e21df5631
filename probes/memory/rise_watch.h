// Tells whether memory that is in no process's RSS is rising, so that pages need be sampled only
// then: shared memory, the two kinds of slab, and all the rest of the kernel's.
//
// A kind *rises* each time that it stands a step above its lowest since the last time. A lone rise
// is taken to go on for a few seconds. One that follows another is taken to go on for twice the
// time between them, so a slow leak is followed without a break from its second step.

#ifndef TRACERD_PROBES_MEMORY_RISE_WATCH_H_
#define TRACERD_PROBES_MEMORY_RISE_WATCH_H_

#include <array>
#include <cstdint>
#include <optional>

#include "probes/procfs/procfs.h"

namespace tracerd {

class RiseWatch {
 public:
  explicit RiseWatch(Procfs proc) : proc_(std::move(proc)) {}

  // Reads meminfo. Call it once or twice a second.
  bool IsRising(uint64_t now);

 private:
  struct Level {
    // Returns until when it is taken to rise, or zero.
    uint64_t Update(uint64_t now, int64_t size, int64_t step);

    std::optional<int64_t> lowest;
    std::optional<uint64_t> risen_at;
  };

  int64_t MeasureRest(std::string_view meminfo, int64_t step);

  const Procfs proc_;
  std::array<Level, 4> levels_;
  uint64_t rises_until_ = 0;

  int64_t per_cpu_free_ = 0;
  // With those free pages in it, when they were last counted.
  std::optional<int64_t> counted_rest_;
  int64_t last_rest_ = 0;
  std::optional<int64_t> settled_rest_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_MEMORY_RISE_WATCH_H_
