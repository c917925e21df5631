// The first finding of each recording of the scenario `containers`.

#include <gmock/gmock.h>

#include "test/first_finding.h"
#include "test/guest/guest_files.h"

namespace tracerd {
namespace {

TEST(Containers, FiveKillsOfOneServiceAreOneCrashLoop) {
  const QueryableTrace trace = GuestTrace("containers/loop");
  ExpectFirstFinding(
      trace,
      R"(^api is in a crash loop: .* 5 times, about every .* /loop reached .* ([\d.]+) MiB was the victim's own heap)",
      40);
  EXPECT_EQ(std::ranges::count(trace.ReportBy(BuildMemoryReport).observations, "kill",
                               &Observation::kind),
            1);
}

TEST(Containers, OneThatThrashesItsCacheIsTold) {
  if (!GuestIsAtLeast(6, 1)) GTEST_SKIP() << "version 1 counts no refaults in this kernel";
  ExpectFirstFinding(
      GuestTrace("containers/thrash"),
      R"(^/thrash thrashes its cache at its limit of 48.0 MiB: it read ([\d.]+) MiB again)", 180);
}

TEST(Containers, OneThatLivesInSwapIsTold) {
  ExpectFirstFinding(
      GuestTrace("containers/swap"),
      R"(^/swap lives in swap at its limit of 24.0 MiB: ([\d.]+) MiB is in swap.* cache \(pid)",
      60);
}

class ContainersOfVersion2 : public testing::Test {
 protected:
  void SetUp() override {
    if (!HasCgroupsOfVersion2()) GTEST_SKIP() << "this guest has version 1";
  }
};

TEST_F(ContainersOfVersion2, OneThatIsThrottledHasItsLimitAndItsStall) {
  ExpectFirstFinding(
      GuestTrace("containers/high"),
      R"(^/high is throttled at its memory.high of 48.0 MiB: it holds ([\d.]+) MiB .* stalled for .* edge)",
      52);
}

TEST_F(ContainersOfVersion2, AGroupKillIsOneKill) {
  const QueryableTrace trace = GuestTrace("containers/group");
  ExpectFirstFinding(
      trace,
      R"(killed app \(pid \d+\) and 2 more processes.* ([\d.]+) MiB was the victim's own heap)",
      51);
  EXPECT_EQ(trace.Rows("select count(*), max(incident) from kill"), "3 1");
}

TEST_F(ContainersOfVersion2, ALimitThatWasJustLoweredIsSaidToBe) {
  ExpectFirstFinding(GuestTrace("containers/lowered"),
                     R"(lowered.* killed steady.* ([\d.]+) MiB was the victim's own heap)", 60);
}

TEST_F(ContainersOfVersion2, RemovedCgroupsThatLingerAreCounted) {
  if (!KeepsRemovedCgroups()) GTEST_SKIP() << "this kernel frees them";
  const QueryableTrace trace = GuestTrace("containers/dying");
  // A page keeps each one, and pages of 16 KiB are more than their cgroups have in slab.
  const bool has_large_pages = GuestIs("aarch64");
  if (has_large_pages) ExpectFirstFinding(trace, R"(^Shared memory grew by ([\d.]+) MiB)", 47);
  ExpectFirstFinding(trace, R"(grew by ([\d.]+) MiB.* [23],\d\d\d removed cgroups below /jobs)", 42,
                     has_large_pages ? "^(?!Shared memory)" : "");
}

}  // namespace

}  // namespace tracerd
