#include "probes/ftrace/dump_hub.h"

namespace tracerd {
namespace {

class DumpTap : public Tap {
 public:
  DumpTap(EventLoop* loop, std::unique_ptr<RingSet> rings)
      : next_turn_(Watch::Timer(loop, [this] { ReplaySome(); })) {
    rings_ = std::move(rings);
  }

  // The pages hold what they hold, and the transcoder passes over what is not wanted.
  Status Enable(const EventName&) override { return {}; }
  void Disable(const EventName&) override {}
  Status SetTracing(bool) override { return {}; }
  Result<EventName> DefineKprobe(bool, const std::string&) override { return NoNewEvents(); }
  Result<EventName> DefineThrottledRss(uint64_t) override { return NoNewEvents(); }

  void Subscribe(RingSubscriber* subscriber, uint32_t) override {
    rings_->Subscribe(subscriber);
    next_turn_.StartOnce(0);
  }
  void Unsubscribe(RingSubscriber* subscriber) override {
    rings_->Unsubscribe(subscriber);
    next_turn_.Stop();
  }

  std::optional<RingStats> ReadStats(uint32_t) const override { return std::nullopt; }
  std::string clock() const override { return "boot"; }
  bool is_top_level() const override { return true; }
  bool may_gain_users() const override { return false; }

 private:
  static Status NoNewEvents() { return Error("a dump can't be given new events"); }

  // In turns, so that a stop gets through.
  void ReplaySome() {
    if (rings_->Drain() != 0) return next_turn_.StartOnce(0);
    for (RingSubscriber* subscriber : std::set(rings_->subscribers())) subscriber->OnExhausted();
  }

  Watch next_turn_;
};

}  // namespace

void DumpHub::Open(const FtraceSettings& settings, const OnOpen& then) {
  if (settings.is_persistent) return then(Error("a dump has no ring that outlives a crash"));
  Result<std::unique_ptr<RingSet>> rings = RingSet::Open(*tracefs_, "", {});
  if (!rings.ok()) return then(rings.status());
  const auto tap = std::make_shared<DumpTap>(loop_, *std::move(rings));
  then(Opening{.selection = SelectEvents(*tracefs_, settings), .tap = tap});
}

}  // namespace tracerd
