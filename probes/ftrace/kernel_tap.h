#ifndef TRACERD_PROBES_FTRACE_KERNEL_TAP_H_
#define TRACERD_PROBES_FTRACE_KERNEL_TAP_H_

#include <functional>
#include <map>
#include <vector>

#include "base/event_loop.h"
#include "probes/ftrace/tap.h"
#include "probes/ftrace/tracefs/instance.h"

namespace tracerd {

// An instance of the running kernel. Its rings are drained on a timer, and when one reaches its
// watermark.
class KernelTap : public Tap {
 public:
  struct Hooks {
    // Takes the instance when the tap has closed its rings, since an open one cannot be removed.
    std::function<void(std::shared_ptr<Instance>)> release;
    std::function<bool()> is_setting_up;
  };

  KernelTap(EventLoop* loop, const Tracefs* tracefs, std::shared_ptr<Instance> instance,
            Hooks hooks);
  ~KernelTap() override;

  Status OpenRings();
  const Instance* instance() const { return instance_.get(); }

  Status Enable(const EventName& event) override { return instance_->Enable(event); }
  void Disable(const EventName& event) override { instance_->Disable(event); }
  Result<EventName> DefineKprobe(bool on_return, const std::string& definition) override {
    return instance_->DefineKprobe(on_return, definition);
  }
  Result<EventName> DefineThrottledRss(uint64_t step) override {
    return instance_->DefineThrottledRss(step);
  }
  Status SetTracing(bool is_on) override { return instance_->SetTracing(is_on); }

  void Subscribe(RingSubscriber* subscriber, uint32_t period_ms) override;
  void SetPeriod(RingSubscriber* subscriber, uint32_t period_ms) override;
  void Unsubscribe(RingSubscriber* subscriber) override;

  std::optional<RingStats> ReadStats(uint32_t cpu) const override;
  std::string clock() const override { return instance_->clock(); }
  bool is_top_level() const override { return instance_->directory().empty(); }
  bool is_taken_over() const override { return instance_->IsTakenOver(); }
  bool may_gain_users() const override { return hooks_.is_setting_up(); }

 private:
  struct Watermark {
    const RingReader* reader;
    Watch watch;
  };

  bool HoldsRings();
  void RestartTimer();
  void OnTimer();
  void OnWatermark();

  EventLoop* const loop_;
  const Tracefs* const tracefs_;
  std::shared_ptr<Instance> instance_;
  const Hooks hooks_;
  std::map<RingSubscriber*, uint32_t> periods_ms_;
  std::vector<Watermark> watermarks_;
  Watch timer_;
  int idle_wakeups_ = 0;
  // When another tracer was last seen at work. Zero while the rings are ours.
  uint64_t other_seen_at_ = 0;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_KERNEL_TAP_H_
