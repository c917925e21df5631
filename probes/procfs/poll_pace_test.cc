#include "probes/procfs/poll_pace.h"

#include <unistd.h>

#include "test/source_fixture.h"

namespace tracerd {
namespace {

using testing::ElementsAre;

class PollPaceTest : public SourceTest {
 protected:
  PollPaceTest() { settings_.memory = {.samples_only_while_rising = true}; }

  // The ticks that are due, with each one's heap in MiB.
  std::vector<size_t> FindDueTicks(uint64_t tick_seconds, const std::vector<int>& heaps,
                                   bool has_cpu_time = true) {
    PollPace pace(context_, proc_.procfs(), 5000);
    std::vector<size_t> due;
    for (size_t tick = 0; tick < heaps.size(); ++tick) {
      proc_.Write("/proc/meminfo",
                  fmt::format("MemTotal: 4000000 kB\nAnonPages: {} kB\n", heaps[tick] << 10));
      if (pace.IsDue(has_cpu_time, (100 + tick * tick_seconds) * kNanosPerSecond))
        due.push_back(tick);
    }
    return due;
  }
};

TEST_F(PollPaceTest, SmallMovesWaitForThePeriod) {
  EXPECT_EQ(PollPace(context_, proc_.procfs(), 5000).tick_ms(), 1000);
  EXPECT_THAT(FindDueTicks(1, {50, 55, 45, 60, 50, 50, 52, 54, 56, 58, 60}), ElementsAre(0, 5, 10));
}

TEST_F(PollPaceTest, ASurgeIsPolledAtOnceAndThenThePeriodsGoOn) {
  EXPECT_THAT(FindDueTicks(1, {50, 60, 70, 20, 20, 20, 20, 20, 20}), ElementsAre(0, 2, 3, 5));
}

TEST_F(PollPaceTest, WithoutCpuTimeOnlySurgesGoUnpolled) {
  EXPECT_THAT(FindDueTicks(1, {50, 60, 70, 20, 20, 20, 20}, false), ElementsAre(0, 5));
}

TEST_F(PollPaceTest, ALullDoesNotStretchThePeriod) {
  while (!lull_.is_on()) {
    usleep(50'000);
    lull_.Review(true);
  }
  EXPECT_THAT(FindDueTicks(4, {50, 50, 50, 50, 50, 50}), ElementsAre(0, 1, 2, 3, 4, 5));
}

TEST_F(PollPaceTest, OtherRecordingsKeepTheirPeriod) {
  settings_.memory->samples_only_while_rising = false;
  EXPECT_EQ(PollPace(context_, proc_.procfs(), 5000).tick_ms(), 5000);
  EXPECT_THAT(FindDueTicks(5, {50, 50, 50}), ElementsAre(0, 1, 2));
}

}  // namespace
}  // namespace tracerd
