// What the scenarios `pressure` and `recovery` must have recorded.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <sstream>

#include "test/guest/guest_files.h"

namespace tracerd {
namespace {

using testing::HasSubstr;

TEST(Pressure, TheRecorderIsSparedAndItsCommandIsNot) {
  EXPECT_EQ(GuestText("pressure/scores"), "-1000\n-1000\n-1000");
  EXPECT_EQ(GuestText("pressure/command_score"), "0");
  EXPECT_EQ(GuestTrace("pressure/snapshot")
                .Rows("select distinct name from \"oom/mark_victim\" v join thread on tid = v.pid"),
            "small");
}

TEST(Pressure, SavingASnapshotTakesNoMoreMemory) {
  const auto kb = [](const std::string& name) { return std::stoll(GuestText("pressure/" + name)); };
  EXPECT_LT(kb("heap_kb_after"), kb("heap_kb_before") + 256);

  // Each line has an inode and its blocks.
  const auto blocks_by_inode = [](const std::string& name) {
    std::map<int64_t, int64_t> blocks;
    std::istringstream lines(GuestText("pressure/" + name));
    for (int64_t inode = 0; lines >> inode;) lines >> blocks[inode];
    return blocks;
  };
  const auto [inode, blocks] = *blocks_by_inode("file_after").begin();
  EXPECT_GT(blocks, 0);
  EXPECT_LT(blocks, blocks_by_inode("files_before")[inode]);
}

TEST(Recovery, APreservedBufferGetsItsTimesOrIsRefused) {
  EXPECT_THAT(GuestText("recovery/counter.txt"), HasSubstr("does not count nanoseconds"));
  for (const std::string clock : {"local", "mono", "tai"}) {
    if (clock == "tai" && !GuestIsAtLeast(5, 19)) continue;
    const QueryableTrace trace = GuestTrace("recovery/" + clock);
    EXPECT_EQ(trace.Troubles(), "") << clock;
    EXPECT_NEAR(trace.Number("select ts / 1000000 from \"ftrace/print\""),
                std::stod(GuestText("recovery/" + clock + ".uptime")) * 1000, 1000)
        << clock;
  }
}

TEST(Recovery, ANamedInstanceHasTheTopLevelsMarkersOrSaysThatItLacksThem) {
  EXPECT_EQ(GuestTrace("recovery/named").Rows("select trim(buf, char(10)) from \"ftrace/print\""),
            CanCopyMarkers() ? "top; own" : "own");
  const std::string summary = GuestText("recovery/named.txt");
  EXPECT_EQ(summary.find("as apps do, are not recorded") == std::string::npos, CanCopyMarkers());
}

}  // namespace
}  // namespace tracerd
