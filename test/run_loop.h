// For tests of code that calls back on an event loop.

#ifndef TRACERD_TEST_RUN_LOOP_H_
#define TRACERD_TEST_RUN_LOOP_H_

#include <functional>
#include <stdexcept>

#include "base/clock.h"
#include "base/event_loop.h"

namespace tracerd {

// Throws if that takes too long, which fails the test.
inline void RunUntil(EventLoop* loop, const std::function<bool()>& is_done) {
  const uint64_t deadline = BootNanos() + 30 * kNanosPerSecond;
  Watch check = Watch::Timer(loop, [loop] { loop->Quit(); });
  check.StartEvery(1);
  while (!is_done()) {
    if (BootNanos() > deadline) throw std::runtime_error("what the test waits for has not come");
    loop->Run();
  }
}

inline void RunFor(EventLoop* loop, uint64_t milliseconds) {
  const uint64_t end = BootNanos() + milliseconds * kNanosPerMilli;
  RunUntil(loop, [end] { return BootNanos() >= end; });
}

}  // namespace tracerd

#endif  // TRACERD_TEST_RUN_LOOP_H_
