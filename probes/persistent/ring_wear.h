#ifndef TRACERD_PROBES_PERSISTENT_RING_WEAR_H_
#define TRACERD_PROBES_PERSISTENT_RING_WEAR_H_

#include <cstdint>
#include <string>
#include <vector>

namespace tracerd {

// Tells how far the kernel has written through rings that nobody reads.
class RingWear {
 public:
  // Of an instance, with its final slash.
  explicit RingWear(const std::string& directory);

  // Since the last Reset, on the busiest CPU. One is a whole ring, or more, or one that was erased.
  double Measure() const;
  void Reset();
  // What all the rings hold now, markers included.
  uint64_t CountEvents() const;
  uint64_t CountBytes() const;
  // Each CPU's.
  uint64_t ring_size() const { return ring_size_; }
  size_t cpus() const { return cpus_.size(); }

 private:
  struct Cpu {
    std::string stats_file;
    int64_t events_at_reset = 0;
  };

  uint64_t ring_size_;
  std::vector<Cpu> cpus_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_PERSISTENT_RING_WEAR_H_
