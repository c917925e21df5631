#ifndef TRACERD_PROBES_FTRACE_TAP_H_
#define TRACERD_PROBES_FTRACE_TAP_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "probes/ftrace/ring/ring_set.h"

namespace tracerd {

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

// A set of rings with their one reader, shared by the recordings that use it. A KernelTap reads an
// instance of the running kernel and a DumpTap reads files, and nothing above them needs to know
// which. Only the loop's thread may call it.
class Tap {
 public:
  virtual ~Tap() = default;

  // These two count references.
  virtual Status Enable(const EventName& event) = 0;
  virtual void Disable(const EventName& event) = 0;
  // Both return the name of the new event. `definition` is a function and what to fetch there.
  virtual Result<EventName> DefineKprobe(bool on_return, const std::string& definition) = 0;
  virtual Result<EventName> DefineThrottledRss(uint64_t step) = 0;
  virtual Status SetTracing(bool is_on) = 0;

  // From now on the rings are drained, at least this often.
  virtual void Subscribe(RingSubscriber* subscriber, uint32_t period_ms) = 0;
  virtual void SetPeriod(RingSubscriber* /*subscriber*/, uint32_t /*period_ms*/) {}
  virtual void Unsubscribe(RingSubscriber* subscriber) = 0;

  virtual std::optional<RingStats> ReadStats(uint32_t cpu) const = 0;
  // As trace_clock names it.
  virtual std::string clock() const = 0;
  virtual bool is_top_level() const = 0;
  // Whether another tracer has the rings now.
  virtual bool is_taken_over() const { return false; }
  // Whether a recording that is being set up may come to use it.
  virtual bool may_gain_users() const = 0;

  RingSet& rings() const { return *rings_; }

 protected:
  std::unique_ptr<RingSet> rings_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_TAP_H_
