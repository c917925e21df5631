// Perf events on each CPU, with one ring for each CPU that they all write to.

#ifndef TRACERD_PROBES_STACKS_PERF_RINGS_H_
#define TRACERD_PROBES_STACKS_PERF_RINGS_H_

#include <linux/perf_event.h>

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/event_loop.h"
#include "base/mapping.h"
#include "base/unique_fd.h"

namespace tracerd {

// Takes a record's fields in turn. Past its end they are zero, or empty.
class PerfFields {
 public:
  explicit PerfFields(std::string_view bytes) : rest_(bytes) {}

  std::string_view Bytes(size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  template <typename Number>
  Number Take() {
    Number number = 0;
    Bytes(sizeof(number)).copy(reinterpret_cast<char*>(&number), sizeof(number));
    return number;
  }
  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

// Adding events and destroying this can each wait for the kernel.
class PerfRings {
 public:
  using OnRecord =
      std::function<void(uint32_t cpu, const perf_event_header& header, PerfFields fields)>;

  // `ring_size` is rounded up to a power of two. With no `cpus`, it takes all that are online.
  PerfRings(size_t ring_size, std::vector<uint32_t> cpus);

  // The event is off at first.
  Status Add(perf_event_attr attributes, const std::string& filter = "");
  void SetEnabled(bool is_enabled) const;
  // They call back when a ring is filling up, and must not outlive this.
  std::vector<Watch> WatchRings(EventLoop* loop, const Callback& on_filling) const;
  // Returns how many records the kernel has said that it lost.
  uint64_t Read(const OnRecord& on_record);

 private:
  struct Ring {
    int fd = -1;
    Mapping memory;
  };

  Status AddOnCpu(const perf_event_attr& attributes, const std::string& filter, uint32_t cpu);
  uint64_t ReadRing(uint32_t cpu, const Ring& ring, const OnRecord& on_record);

  const size_t ring_size_;
  std::vector<uint32_t> cpus_;
  std::vector<UniqueFd> events_;
  // By CPU.
  std::map<uint32_t, Ring> rings_;
  // For a record that wraps around its ring's end.
  std::string joined_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_STACKS_PERF_RINGS_H_
