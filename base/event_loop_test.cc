#include "base/event_loop.h"

#include <gtest/gtest.h>

#include <chrono>
#include <thread>

namespace tracerd {
namespace {

using std::chrono::milliseconds;

int64_t CountHalfSeconds() {
  return std::chrono::steady_clock::now().time_since_epoch() / milliseconds(500);
}

TEST(Watch, ATimerInStepTicksBeforeAPlainOneThatStartedEarlier) {
  // Well past a step, so that the next is less than a period away.
  std::this_thread::sleep_until(
      std::chrono::steady_clock::time_point(milliseconds(500 * CountHalfSeconds() + 750)));
  const int64_t started_in = CountHalfSeconds();
  EventLoop loop;
  int ticks = 0;
  Watch plain = Watch::Timer(&loop, [&] { loop.Quit(); });
  Watch in_step = Watch::Timer(&loop, [&] {
    ++ticks;
    EXPECT_GT(CountHalfSeconds(), started_in);
  });
  plain.StartEvery(500);
  in_step.StartInStep(500);
  loop.Run();
  EXPECT_EQ(ticks, 1);
}

}  // namespace
}  // namespace tracerd
