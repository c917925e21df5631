#ifndef TRACERD_PROBES_PROCFS_RING_METER_H_
#define TRACERD_PROBES_PROCFS_RING_METER_H_

#include <cstdint>
#include <string>
#include <vector>

#include "base/worker.h"

namespace tracerd {

// The size of the kernel's rings for all tracerds. Reading one's size waits while any instance is
// being made or removed, so only the first reading is on the loop.
class RingMeter {
 public:
  RingMeter(EventLoop* loop, const std::string& tracefs);

  // After an instance has come or gone, it is a call or two behind.
  int64_t Size();

 private:
  const std::string directory_;
  std::vector<std::string> names_;
  // A new instance gets its size a moment after its name.
  int readings_owed_ = 0;
  int64_t size_ = 0;
  Worker worker_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_PROCFS_RING_METER_H_
