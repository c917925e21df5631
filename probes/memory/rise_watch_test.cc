#include "probes/memory/rise_watch.h"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include "base/clock.h"
#include "test/fake_proc.h"

namespace tracerd {
namespace {

// Sizes are in KiB.
class RiseWatchTest : public testing::Test {
 protected:
  static constexpr int64_t kMebibyte = 1024;
  static constexpr int64_t kTotal = 8192 * kMebibyte;

  bool Poll() {
    proc_.Write("/proc/meminfo",
                fmt::format("MemTotal: {} kB\nMemFree: {} kB\nAnonPages: {} kB\nCached: {} kB\n"
                            "Shmem: {} kB\nSlab: {} kB\nSUnreclaim: {} kB\n",
                            kTotal, kTotal - heap_ - shared_ - slab_ - drivers_ - per_cpu_free_,
                            heap_, shared_, shared_, slab_, slab_));
    proc_.Write("/proc/zoneinfo",
                fmt::format("  count: {}\n", per_cpu_free_ * 1024 / getpagesize()));
    return watch_.IsRising(now_ += kNanosPerSecond / 2);
  }

  // How many polls say so, while `size` grows by `growth` before each.
  int CountRising(int polls, int64_t* size, int64_t growth) {
    int rising = 0;
    for (int poll = 0; poll < polls; ++poll) {
      *size += growth;
      rising += Poll() ? 1 : 0;
    }
    return rising;
  }

  FakeProc proc_;
  RiseWatch watch_{proc_.procfs()};
  uint64_t now_ = kNanosPerSecond;
  int64_t heap_ = 0;
  int64_t shared_ = 0;
  int64_t slab_ = 0;
  int64_t drivers_ = 0;
  int64_t per_cpu_free_ = 0;
};

TEST_F(RiseWatchTest, HeapsAndFreePagesAreNoRise) {
  EXPECT_EQ(CountRising(20, &heap_, 100 * kMebibyte), 0);
  EXPECT_EQ(CountRising(20, &per_cpu_free_, 10 * kMebibyte), 0);
}

TEST_F(RiseWatchTest, ABurstOfEachKindLastsAFewSeconds) {
  Poll();
  for (int64_t* const size : {&shared_, &slab_, &drivers_}) {
    *size += 3 * kMebibyte;
    EXPECT_EQ(CountRising(100, size, 0), 0);
    *size += 50 * kMebibyte;
    EXPECT_EQ(CountRising(100, size, 0), 10);
  }
}

TEST_F(RiseWatchTest, PagesThatAreInNoLineForAMomentAreNoRise) {
  Poll();
  for (int round = 0; round < 5; ++round) {
    EXPECT_EQ(CountRising(1, &drivers_, 500 * kMebibyte), 0);
    EXPECT_EQ(CountRising(1, &drivers_, -500 * kMebibyte), 0);
  }
}

TEST_F(RiseWatchTest, ASlowLeakIsFollowedWithoutABreakAndThenLetGo) {
  constexpr int64_t kStepEachMinute = 4 * kMebibyte / 120;
  CountRising(250, &shared_, kStepEachMinute);
  EXPECT_EQ(CountRising(1000, &shared_, kStepEachMinute), 1000);
  CountRising(240, &shared_, 0);
  EXPECT_FALSE(Poll());
}

}  // namespace

}  // namespace tracerd
