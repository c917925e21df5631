#include "probes/procfs/procfs.h"

#include <unistd.h>

#include "probes/procfs/system_counters.h"
#include "test/source_fixture.h"

namespace tracerd {
namespace {

TEST(Procfs, AKeyCountsOnlyAtTheStartOfALine) {
  EXPECT_EQ(ValueOf("Name:\tPss: 1\nSwapPss:\t2 kB\nPss_Anon:\t3 kB\nPss:\t4 kB\n", "Pss"), "4 kB");
  EXPECT_EQ(ValueOf("SwapPss:\t2 kB\n", "Pss"), "");
}

TEST(Procfs, ANameWithSpacesAndParenthesesShiftsNoColumn) {
  const std::string stat = fmt::format("7 (a) b (c) S 1 {}", sysconf(_SC_CLK_TCK));
  EXPECT_EQ(StatTime(stat, 5), kNanosPerSecond);
  EXPECT_EQ(StatTime(stat, 22), 0);
}

TEST(Procfs, ATreeHasTheThreadsOfAllDescendants) {
  const FakeProc proc;
  proc.Set({.tid = 10});
  proc.Set({.tid = 20, .parent = 10});
  proc.Set({.tid = 21, .pid = 20});
  proc.Set({.tid = 30, .parent = 20});
  proc.Set({.tid = 40});
  EXPECT_THAT(proc.procfs().ListThreadsOfTree(10, true),
              testing::UnorderedElementsAre(10, 20, 21, 30));
  EXPECT_THAT(proc.procfs().ListThreadsOfTree(20, false), testing::ElementsAre(20, 21));
}

TEST_F(SourceTest, SystemCountersHaveTheirNamesAndUnits) {
  proc_.Write("/proc/meminfo", "MemTotal:  2048 kB\nUnheardOf:  1 kB\nMemFree:  512 kB\n");
  proc_.Write("/proc/vmstat", "pgfault 77\n");
  proc_.Write("/proc/stat", "cpu 1 2\nprocesses 31\n");
  const PolledCounters rarely{.period_ms = 1'000'000};
  context_.settings.system_counters = {rarely, rarely, rarely};
  const std::unique_ptr<DataSource> counters = MakeSystemCounters(&context_);
  Start(counters.get());
  EXPECT_EQ(TakeTrace().Rows("select name, cast(value as int) from counters order by name"),
            "MemFree 524288; MemTotal 2097152; UnheardOf 1024; num_forks 31; pgfault 77");
}

}  // namespace
}  // namespace tracerd
