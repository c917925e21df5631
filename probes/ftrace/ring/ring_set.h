#ifndef TRACERD_PROBES_FTRACE_RING_RING_SET_H_
#define TRACERD_PROBES_FTRACE_RING_RING_SET_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "probes/ftrace/ring/ring_reader.h"
#include "probes/ftrace/tracefs/tracefs.h"

namespace tracerd {

class RingSubscriber {
 public:
  virtual ~RingSubscriber() = default;
  virtual void OnPage(uint32_t cpu, const RingPage& page) = 0;
  // After some pages, and before those of another CPU.
  virtual void OnCpuDrained(uint32_t cpu) = 0;
  // All that happened before `start_time`, on the boot clock, has been delivered.
  virtual void OnDrained(uint64_t start_time) = 0;
};

// From a per_cpu stats file.
struct RingStats {
  uint64_t entries = 0;
  uint64_t overrun = 0;
  uint64_t commit_overrun = 0;
  uint64_t dropped = 0;
  uint64_t bytes = 0;
  uint64_t read_events = 0;
  double now_seconds = 0;

  uint64_t lost() const { return overrun + commit_overrun + dropped; }
};

// Reads the rings of one instance, on a timer and on the watermark, for all its subscribers.
class RingSet {
 public:
  static Result<std::unique_ptr<RingSet>> Open(EventLoop* loop, const Tracefs* tracefs,
                                               const std::string& directory, bool is_mapped);
  RingSet(EventLoop* loop, const Tracefs* tracefs, std::string directory, const PageLayout& layout);

  void Subscribe(RingSubscriber* subscriber, uint32_t period_ms);
  void Unsubscribe(RingSubscriber* subscriber);
  size_t subscribers() const { return subscribers_.size(); }

  // Catches up with the kernel, or goes some way through a dump. Returns how many pages.
  size_t Drain();

  std::vector<uint32_t> Cpus() const;
  std::optional<RingStats> ReadStats(uint32_t cpu) const;

 private:
  struct Ring {
    uint32_t cpu;
    std::unique_ptr<RingReader> reader;
    Watch watermark;
  };

  size_t DrainRing(const Ring& ring);
  void OnTimer();
  void OnWatermark();
  void RestartTimer();

  const Tracefs* const tracefs_;
  const std::string directory_;
  const PageLayout layout_;
  std::vector<char> buffer_;
  size_t max_pages_per_drain_ = 256;
  std::vector<Ring> rings_;
  // With the period that each wants.
  std::map<RingSubscriber*, uint32_t> subscribers_;
  Watch timer_;
  int idle_wakeups_ = 0;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_RING_RING_SET_H_
