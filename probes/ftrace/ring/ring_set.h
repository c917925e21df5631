#ifndef TRACERD_PROBES_FTRACE_RING_RING_SET_H_
#define TRACERD_PROBES_FTRACE_RING_RING_SET_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "probes/ftrace/ring/ring_reader.h"
#include "probes/ftrace/tracefs/tracefs.h"

namespace tracerd {

class RingSubscriber {
 public:
  virtual ~RingSubscriber() = default;
  virtual void OnDrainStart() = 0;
  virtual void OnPage(uint32_t cpu, const RingPage& page) = 0;
  // After some pages, and before those of another CPU.
  virtual void OnCpuDrained(uint32_t cpu) = 0;
  // All that happened before `start_time`, on the boot clock, has been delivered.
  virtual void OnDrained(uint64_t start_time) = 0;
  // A dump has been read to its end.
  virtual void OnExhausted() = 0;
  // Another tracer has taken the rings, and no pages come until it has ended.
  virtual void OnTakenOver() {}
};

// Reads the rings of one instance or dump, and hands each page to all its subscribers.
class RingSet {
 public:
  struct Options {
    bool is_mapped = false;
    // The most that one drain takes from one CPU.
    size_t max_bytes_per_drain = 1 << 20;
    // Whether the kernel is adding pages while they are read.
    bool has_writer = false;
    // If it is set, a drain reads nothing unless this allows it.
    std::function<bool()> may_read;
  };

  struct Ring {
    uint32_t cpu;
    std::unique_ptr<RingReader> reader;
  };

  static Result<std::unique_ptr<RingSet>> Open(const Tracefs& tracefs, const std::string& directory,
                                               const Options& options);
  RingSet(const PageLayout& layout, const Options& options);

  void Subscribe(RingSubscriber* subscriber) { subscribers_.insert(subscriber); }
  void Unsubscribe(RingSubscriber* subscriber) { subscribers_.erase(subscriber); }
  const std::set<RingSubscriber*>& subscribers() const { return subscribers_; }

  // Catches up with the kernel, or goes some way through a dump. Returns how many pages it read.
  size_t Drain();

  const std::vector<Ring>& rings() const { return rings_; }
  const PageLayout& layout() const { return layout_; }

 private:
  size_t DrainRing(const Ring& ring);

  const PageLayout layout_;
  const Options options_;
  std::vector<char> buffer_;
  std::vector<Ring> rings_;
  std::set<RingSubscriber*> subscribers_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_RING_RING_SET_H_
