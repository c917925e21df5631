// Late frames, and the slices that the user chooses.

#include <gmock/gmock.h>

#include "analysis/report/stalls/schedule_fixture.h"

namespace tracerd {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

class SlicesTest : public StallsTest {
 protected:
  void Begin(double ms, const std::string& name) {
    At(ms, fmt::format("print {{ buf: 'B|10|{}' }}", name));
  }
  void End(double ms) { At(ms, "print { buf: 'E|10' }"); }
  void RunFor(double ms, double length, const std::string& name) {
    Begin(ms, name);
    End(ms + length);
  }
  void Refresh(double period_ms) {
    for (int flip = 0; flip < 20; ++flip)
      At(flip * period_ms, fmt::format("print {{ buf: 'C|30|VSYNC-app|{}' }}", flip % 2), 1);
  }
};

TEST_F(SlicesTest, ASleepInLateFramesComesBeforeOtherStalls) {
  Start();
  for (int frame = 0; frame < 3; ++frame) {
    const double ms = 1 + frame * 40;
    Begin(ms, fmt::format("Choreographer#doFrame {}", 700 + frame));
    Begin(ms + 1, "obtainView");
    Switch(ms + 2, kAsleep, kNobody);
    Switch(ms + 29, kPreempted, kApp);
    End(ms + 29.5);
    End(ms + 30);
  }
  RunFor(130, 16, "Choreographer#doFrame 703");
  SleepUntilServerWakes(150, kBlocked);
  EXPECT_THAT(
      Findings(),
      ElementsAre(
          "app (pid 10) had 3 of 4 frames (Choreographer#doFrame) take longer than a 60 Hz "
          "display's 16.7 ms. The longest took 30 ms, from 0.001 s. In their 90 ms, it slept "
          "for 81 ms, mostly in obtainView; it ran for 9 ms.",
          HasSubstr("was blocked")));
}

TEST_F(SlicesTest, AFrameIsLateByItsOwnDisplayAndMayHaveRunOnSmallCores) {
  text_ += TextProcess(2, "zygote64");
  Start();
  for (const auto& [cpu, khz] : {std::pair(0, 1'800'000), {1, 1'800'000}, {2, 2'400'000}})
    At(0, fmt::format("cpu_frequency {{ state: {} cpu_id: {} }}", khz, cpu));
  RunFor(1, 15, "DrawFrame");
  RunFor(20, 14, "DrawFrame");
  EXPECT_THAT(Findings(), IsEmpty());
  Refresh(11.1);
  EXPECT_THAT(Findings(),
              ElementsAre(testing::AllOf(
                  HasSubstr("longer than the display's 11.1 ms"),
                  HasSubstr("ran for 29 ms on the small cores (CPUs 0-1) at 1,800 MHz"))));
}

TEST_F(SlicesTest, FramesThatAreBarelyLateAreNoFinding) {
  Start();
  for (int frame = 0; frame < 5; ++frame) RunFor(1 + frame * 20, 17, "DrawFrame");
  EXPECT_THAT(Findings(), IsEmpty());
}

TEST_F(SlicesTest, OtherSlicesAreListedAndAreFindingsOnlyIfChosen) {
  Start();
  RunFor(1, 20, "load index");
  RunFor(30, 50, "load index");
  RunFor(90, 2, "parse");
  EXPECT_THAT(Findings(), IsEmpty());
  EXPECT_EQ(Load().Rows("select name, slices, dur / 1000000 from slow_slice"), "load index 2 50");
  for (const std::string pattern : {"index", "load*"}) {
    EXPECT_THAT(
        Findings({.slice_pattern = pattern}),
        ElementsAre(StartsWith("app (pid 10) had 2 slices named load index. The longest took "
                               "50 ms, from 0.030 s. In their 70 ms, it ran for 70 ms")));
  }
  EXPECT_THAT(BuildStallReport(&Load({.slice_pattern = "save"}).database()).status().message(),
              HasSubstr("no thread has a whole slice that matches save"));
}

}  // namespace
}  // namespace tracerd
