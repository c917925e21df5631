#ifndef TRACERD_BASE_COUNTDOWN_H_
#define TRACERD_BASE_COUNTDOWN_H_

#include <cstdint>
#include <utility>

#include "base/event_loop.h"

namespace tracerd {

// A deadline for another process's answer. It counts only the seconds in which this process ran, so
// one that has been stopped or frozen itself does not blame its peer.
class Countdown {
 public:
  Countdown(EventLoop* loop, Callback on_expiry)
      : on_expiry_(std::move(on_expiry)), timer_(Watch::Timer(loop, [this] { Tick(); })) {}

  void Start(uint32_t seconds) {
    seconds_left_ = seconds;
    timer_.StartEvery(1000);
  }
  void Stop() { timer_.Stop(); }
  bool started() const { return timer_.started(); }

 private:
  void Tick() {
    if (--seconds_left_ != 0) return;
    Stop();
    on_expiry_();
  }

  const Callback on_expiry_;
  uint32_t seconds_left_ = 0;
  Watch timer_;
};

}  // namespace tracerd

#endif  // TRACERD_BASE_COUNTDOWN_H_
