#ifndef TRACERD_PROBES_FTRACE_SUBSCRIPTION_H_
#define TRACERD_PROBES_FTRACE_SUBSCRIPTION_H_

#include <functional>
#include <map>

#include "probes/ftrace/encode/transcoder.h"
#include "probes/ftrace/tap.h"

namespace tracerd {

// One recording's use of one tap: the events that it holds on, and its place in each ring.
class Subscription : public RingSubscriber {
 public:
  struct Hooks {
    Callback before_drain;
    // All before that time, on the records' clock, has been consumed.
    std::function<void(uint64_t time)> after_drain;
    Callback on_exhausted;
    std::function<void(const Subscription&)> on_taken_over;
  };

  Subscription(std::shared_ptr<Tap> tap, Transcoder* transcoder, PacketSink* sink, Hooks hooks);
  ~Subscription() override;

  Tap& tap() const { return *tap_; }
  // What to add to a record's time to get the boot clock's.
  int64_t clock_offset() const { return clock_offset_; }

  Status Enable(const EventName& event);
  Status Start(uint32_t drain_period_ms);
  void SetDrainPeriod(uint32_t period_ms) {
    if (is_subscribed_) tap_->SetPeriod(this, period_ms);
  }
  // Returns how many pages it read.
  size_t Drain() { return tap_->rings().Drain(); }
  // Delivers the last event.
  void Stop();

  // Adds to the sink's losses what the kernel has dropped since the last call.
  void CountOverruns();
  // Appends FtraceStats.cpu_stats.
  void DescribeRings(WireWriter* out) const;
  // For records that no ring holds.
  CpuStream NewStream(uint32_t cpu) const { return {cpu, clock_fields_, clock_offset_}; }

 private:
  void OnDrainStart() override { hooks_.before_drain(); }
  void OnExhausted() override { hooks_.on_exhausted(); }
  void OnTakenOver() override;
  void OnPage(uint32_t cpu, const RingPage& page) override;
  void OnCpuDrained(uint32_t cpu) override;
  void OnDrained(uint64_t start_time) override;
  std::vector<uint32_t> Cpus() const;
  void NameClock();
  void ReleaseEvents();

  const std::shared_ptr<Tap> tap_;
  Transcoder* const transcoder_;
  PacketSink* const sink_;
  const Hooks hooks_;
  std::vector<EventName> enabled_;
  std::string clock_fields_;
  int64_t clock_offset_ = 0;
  std::map<uint32_t, CpuStream> streams_;
  // By CPU, the kernel's count of lost events when it was last read.
  std::map<uint32_t, uint64_t> lost_;
  bool has_seen_loss_ = false;
  bool is_subscribed_ = false;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_SUBSCRIPTION_H_
