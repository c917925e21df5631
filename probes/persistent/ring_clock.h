#ifndef TRACERD_PROBES_PERSISTENT_RING_CLOCK_H_
#define TRACERD_PROBES_PERSISTENT_RING_CLOCK_H_

#include <cstdint>
#include <map>

namespace tracerd {

// Leads from the times of a ring on ftrace's clock "local" to the boot clock. The two drift apart,
// and only the boot clock counts a suspend. Each entry of the journal has a reading of both.
class RingClock {
 public:
  // The boot clock was read first. So events come out a little early, and never after the names
  // that were looked up for them.
  void AddReading(uint64_t ring_time, uint64_t boot_time);
  // With no readings, the two are taken to be alike.
  uint64_t ToBootTime(uint64_t ring_time) const;

 private:
  struct Reading {
    uint64_t ring_time = 0;
    int64_t offset = 0;
  };

  // By the ring's second: the one with the least delay.
  std::map<uint64_t, Reading> readings_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_PERSISTENT_RING_CLOCK_H_
