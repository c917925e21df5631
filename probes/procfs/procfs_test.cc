#include "probes/procfs/procfs.h"

#include <unistd.h>

#include "probes/procfs/device_counters.h"
#include "probes/procfs/system_counters.h"
#include "probes/procfs/task_facts.h"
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

TEST(Procfs, APasswordIsMaskedBeforeALongCommandLineIsCut) {
  const FakeProc proc;
  // The cut falls between the password and its "@".
  const std::string start = "app " + std::string(4075, 'x') + " db://bob:";
  proc.Set({.tid = 10, .name = "app -pSECRET", .command_line = start + "SECRET-and-more@db"});
  const TaskFacts masked = ReadTaskFacts(proc.procfs(), 10, {});
  EXPECT_EQ(masked.name, "app -p***");
  EXPECT_THAT(masked.command_line, testing::HasSubstr("bob:***@db"));
  EXPECT_THAT(ReadTaskFacts(proc.procfs(), 10, {.credentials = true}).command_line,
              testing::EndsWith("bob:SECRET-"));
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
  settings_.system_counters = {rarely, rarely, rarely};
  const std::unique_ptr<DataSource> counters =
      MakeSystemCounters(context_, proc_.procfs(), nullptr);
  Start(counters.get());
  EXPECT_EQ(TakeTrace().Rows("select name, cast(value as int) from counters order by name"),
            "MemFree 524288; MemTotal 2097152; UnheardOf 1024; num_forks 31; pgfault 77");
}

TEST_F(SourceTest, DeviceCountersHaveTheirNamesAndUnits) {
  proc_.Write("/proc/pressure/io", "some avg10=0.00 total=3\nfull avg10=0.00 total=2\n");
  proc_.Write("/sys/class/thermal/thermal_zone0/temp", "-5000\n");
  proc_.Write("/sys/class/thermal/thermal_zone0/type", "soc\n");
  proc_.Write("/sys/devices/system/cpu/cpu1/cpufreq/scaling_cur_freq", "1800\n");
  proc_.Write("/sys/devices/system/cpu/cpu1/cpuidle/state0/name", "WFI\n");
  proc_.Write("/sys/devices/system/cpu/cpu1/cpuidle/state0/time", "70\n");
  proc_.Write("/sys/class/devfreq/bus/cur_freq", "400\n");
  proc_.Write("/sys/class/drm/card1/device/pp_dpm_sclk", "0: 500Mhz\n1: 900Mhz *\n");
  proc_.Write("/proc/buddyinfo", "Node 0, zone   Normal    7    3 \n");
  proc_.Write("/proc/diskstats", " 8 0 sda 1 0 2048 100 0 0 0 0 0 0 0\n");
  settings_.system_counters = {.devices = {10, 10, 10, 10, 10, 10, 10, 10}};
  const std::unique_ptr<DataSource> counters = MakeDeviceCounters(context_, proc_.procfs());
  Start(counters.get());
  std::string bytes;
  const auto run_until = [&](const std::string& sql, const std::string& rows) {
    RunUntil(&loop_, [&] {
      for (const Written& record : Take()) bytes += record.packet;
      return !bytes.empty() && QueryableTrace::FromBytes(bytes).Rows(sql) == rows;
    });
  };
  run_until("select count(distinct type) from counter_track", "8");
  EXPECT_EQ(
      QueryableTrace::FromBytes(bytes).Rows(
          "select distinct name, value from counters where name not like 'disk%' order by 1, 2"),
      "bus Frequency 400; cpufreq 0; cpufreq 1800; cpuidle1.WFI 70; gpufreq 900000; "
      "mem.buddyinfo[0][Normal][4 kB] 7; mem.buddyinfo[0][Normal][8 kB] 3; psi.io.full 2000; "
      "psi.io.some 3000; soc -5");
  proc_.Write("/proc/diskstats", " 8 0 sda 2 0 8192 600 0 0 0 0 0 0 0\n");
  run_until("select name, value from counters where name like 'disk%' and value != 0",
            "diskstat.[sda].read_amount 3; diskstat.[sda].read_throughput 6");
}

TEST_F(SourceTest, ACounterThatTheMachineLacksIsNamed) {
  settings_.system_counters = {.devices = {.psi = 10}};
  const std::unique_ptr<DataSource> counters = MakeDeviceCounters(context_, proc_.procfs());
  Start(counters.get());
  RunUntil(&loop_, [&] { return service_.setup.warning_size() != 0; });
  EXPECT_EQ(service_.setup.warning(0),
            "psi_period_ms records nothing: there is nothing to read in /proc/pressure");
}

}  // namespace
}  // namespace tracerd
