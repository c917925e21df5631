// PerfettoSQL's own statements, and the modules.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "test/queryable_trace.h"

namespace tracerd {
namespace {

using testing::HasSubstr;

constexpr int64_t kMilli = 1'000'000;

// app runs on CPU 0 from 1 s to 2.5 s, at 1 GHz and from 2 s at 2 GHz.
QueryableTrace MakeTrace() {
  const auto at = [](int64_t ms, int tid, const std::string& payload) {
    return TextEvent(ms * kMilli, tid, payload);
  };
  return QueryableTrace::FromText(
      TextProcess(5, "app") + at(1000, 0, "cpu_frequency { state: 1000000 cpu_id: 0 }") +
      at(1000, 0, "sched_switch { prev_pid: 0 next_pid: 5 }") +
      at(1100, 5, "rss_stat { member: 1 size: 300 }") +
      at(1200, 5, "rss_stat { member: 0 size: 20 }") +
      at(1300, 5, "oom_score_adj_update { pid: 5 oom_score_adj: 900 }") +
      at(1400, 5, "rss_stat { member: 1 size: 100 }") +
      at(1500, 5, "cpu_frequency { state: 1000000 cpu_id: 0 }") +
      at(1900, 5, "print { buf: 'B|5|draw' }") +
      at(2000, 5, "cpu_frequency { state: 2000000 cpu_id: 0 }") +
      at(2100, 5, "print { buf: 'E|5' }") +
      at(2500, 5, "sched_switch { prev_pid: 5 prev_state: 1 next_pid: 0 }") +
      at(3000, 0, "cpu_idle { state: 1 cpu_id: 0 }"));
}

std::string RowsWith(const std::string& module, const std::string& query) {
  return MakeTrace().Rows(fmt::format("INCLUDE PERFETTO MODULE {};\n{}", module, query));
}

std::string ErrorOf(const std::string& sql) {
  return std::string(MakeTrace().database().ForEachRow(sql, [](auto) {}).message());
}

TEST(PerfettoDialect, TablesAndViewsMayHaveTypedColumnsAndBeReplaced) {
  EXPECT_EQ(MakeTrace().Rows(R"(-- create perfetto macro
    Create Perfetto Table t(a LONG, /* ) */ b JOINID(process.id)) AS select 1 as a, 2 as b;
    create or replace perfetto table t as select 3 as a, 'create perfetto' as b;
    create or replace perfetto view v as select * from t; select * from v)"),
            "3 create perfetto");
}

TEST(PerfettoDialect, AReplacementThatFailsLeavesTheOldTable) {
  const QueryableTrace trace = MakeTrace();
  const Status status = trace.database().ForEachRow(
      "create perfetto table t as select 1; create or replace perfetto table t as select nope",
      [](auto) {});
  EXPECT_FALSE(status.ok());
  EXPECT_EQ(trace.Rows("select * from t"), "1");
}

TEST(PerfettoDialect, AnErrorPointsIntoWhatWasWritten) {
  EXPECT_THAT(
      ErrorOf("include perfetto module time.conversion;\ncreate perfetto table t as select nope"),
      HasSubstr("(line 2, column 35)\n  create perfetto table t as select nope"));
}

TEST(PerfettoDialect, WhatIsLackingIsNamedBesideWhatThereIs) {
  EXPECT_THAT(ErrorOf("include perfetto module android.startup.startups"),
              HasSubstr("lacks Perfetto's module android.startup.startups. It has "
                        "android.memory.process, linux.cpu.frequency, "));
  EXPECT_THAT(ErrorOf("select * from thread_slice"), HasSubstr("MODULE slices.with_context"));
  EXPECT_THAT(ErrorOf("create perfetto function f() returns long as select 1"),
              HasSubstr("no CREATE PERFETTO function"));
}

TEST(PerfettoModules, AllGoTogetherAndTwice) {
  EXPECT_EQ(RowsWith("linux.* /* all */;; include perfetto module *",
                     "select count(*) from thread_slice"),
            "1");
}

TEST(PerfettoModules, Times) {
  EXPECT_EQ(
      RowsWith("time.conversion",
               "select time_to_ms(2999999), time_from_min(2), time_to_s(1.5e9), time_to_s(null)"),
      "2 120000000000 1.5 NULL");
}

TEST(PerfettoModules, Slices) {
  EXPECT_EQ(RowsWith("slices.with_context",
                     "select name, process_name, tid, dur from thread_or_process_slice"),
            "draw app 5 200000000");
}

TEST(PerfettoModules, Turns) {
  EXPECT_EQ(RowsWith("sched.with_context",
                     "select process_name, dur from sched_with_thread_process where utid != 0"),
            "app 1500000000");
}

TEST(PerfettoModules, SizesAreCarriedOnUntilTheyChange) {
  EXPECT_EQ(
      RowsWith("linux.memory.process",
               "select ts / 1000000, dur, anon_rss, rss from memory_rss_and_swap_per_process"),
      "1100 100000000 300 NULL; 1200 200000000 300 320; 1400 1600000001 100 120");
  EXPECT_EQ(RowsWith("linux.memory.high_watermark",
                     "select dur / 1000000, rss_high_watermark from "
                     "memory_rss_high_watermark_per_process"),
            "100 300; 200 320; 1600 320");
  EXPECT_EQ(RowsWith("android.memory.process",
                     "select ts / 1000000, bucket, rss from "
                     "memory_oom_score_with_rss_and_swap_per_process where dur > 1"),
            "1100 NULL NULL; 1200 NULL 320; 1300 cached 320; 1400 cached 120");
}

TEST(PerfettoModules, CyclesFollowTheSpeed) {
  EXPECT_EQ(
      RowsWith("linux.cpu.frequency", "select dur / 1000000, freq from cpu_frequency_counters"),
      "500 1000000; 500 1000000; 1000 2000000");
  for (const std::string table : {"cpu_cycles", "cpu_cycles_per_cpu", "cpu_cycles_per_process",
                                  "cpu_cycles_per_thread", "cpu_cycles_per_thread_per_cpu"})
    EXPECT_EQ(
        RowsWith("linux.cpu.utilization.*", "select megacycles, runtime, avg_freq from " + table),
        "2000 1500000000 1333333");
  EXPECT_EQ(
      RowsWith("linux.cpu.utilization.slice", "select megacycles from cpu_cycles_per_thread_slice"),
      "300");
  EXPECT_EQ(RowsWith("linux.cpu.utilization.system",
                     "select ts / 1000000, utilization from cpu_utilization_per_second"),
            "1000 1; 2000 0.5");
}

TEST(PerfettoModules, CountersJoinTheirTracks) {
  EXPECT_EQ(MakeTrace().Rows("select distinct cpu from counters c join cpu_counter_track t on "
                             "t.id = track_id where c.name = 'cpufreq'"),
            "0");
}

}  // namespace
}  // namespace tracerd
