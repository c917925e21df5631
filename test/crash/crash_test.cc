// What the boots of boots.sh recovered from those before them.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "analysis/report/memory/memory_report.h"
#include "analysis/report/stalls/stall_report.h"
#include "test/guest/guest_files.h"

namespace tracerd {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

std::string Findings(const Report& report) {
  std::string text;
  for (const Observation& finding : report.observations) text += finding.sentence + "\n";
  return text;
}

std::string Findings(const std::string& name) {
  return Findings(GuestTrace(name).ReportBy(BuildMemoryReport));
}

TEST(Crashes, TheKernelMovedBetweenBoots) {
  const std::string lines = GuestText("text_addresses");
  const std::vector<std::string_view> addresses = Split(lines, "\n");
  EXPECT_GT(std::set(addresses.begin(), addresses.end()).size(), addresses.size() / 2);
}

TEST(Crashes, AWrappedRingHasEveryEventUpToThePanic) {
  const QueryableTrace trace = GuestTrace("sysrq");
  const std::string counts =
      " from (select cast(substr(buf, 7, 12) as int) as count from \"ftrace/print\" where buf like "
      "'count %')";
  EXPECT_EQ(trace.Rows("select max(count)" + counts), GuestText("last_count"));
  EXPECT_EQ(trace.Rows("select count(*) = max(count) - min(count) + 1, min(count) > 1, "
                       "count(*) > 400" +
                       counts),
            "1 1 1");
  EXPECT_THAT(trace.Troubles(), testing::MatchesRegex("lost_gaps_buffer_overwritten[^a-z]*"));
}

TEST(Crashes, EachEventHasItsProcess) {
  const QueryableTrace trace = GuestTrace("sysrq");
  EXPECT_EQ(
      trace.Rows("select distinct tid, thread.name from ftrace_event join thread using (utid) "
                 "left join process using (upid) "
                 "where ts >= trace_start() and tid != 0 and process.name is null"),
      "");
  EXPECT_GT(trace.Number("select count(*) from process where program = 'brief_job'"), 2);
  EXPECT_EQ(trace.Rows("select pid from process where program = 'brief_job' and end_ts is null"),
            "");
  EXPECT_EQ(trace.Rows("select cmdline from process where program = 'old_resident'"),
            "old_resident hold 64 1000000");
}

TEST(Crashes, AModuleThatCameDuringTheRecordingHasItsSymbols) {
  const QueryableTrace trace = GuestTrace("sysrq");
  EXPECT_THAT(trace.Text(trace.Number("select max(id) from ftrace_event where name = 'kmalloc'")),
              ContainsRegex("call_site=fire\\+0x[0-9a-f]+/0x[0-9a-f]+ \\[t_lmk\\]"));
}

TEST(Crashes, TimesAreThoseOfTheBootThatCrashed) {
  const int64_t seconds = GuestTrace("sysrq").Number(
      "select (ts + int_value) / 1000000000 from boot_end, metadata "
      "where name = 'wall_clock_offset_ns'");
  EXPECT_NEAR(seconds, std::stod(GuestText("crashed_at")) + 2, 2);
}

TEST(Crashes, BothReportsSayHowItWentDown) {
  const QueryableTrace trace = GuestTrace("sysrq");
  for (const auto build : {BuildMemoryReport, BuildStallReport}) {
    EXPECT_THAT(
        Findings(trace.ReportBy(build)),
        ContainsRegex("^The machine went down at 20.* the kernel panicked on CPU 0, in .*sh.* "
                      "with \"sysrq triggered crash\".\n"
                      "At the last reading, .* 6[45].. MiB in old_resident .*\n"
                      ".*CPU 0 (was|had been) running .*sh"));
  }
}

TEST(Crashes, AFullDiskIsToldAndLosesNothing) {
  EXPECT_THAT(GuestText("full_disk.txt"), HasSubstr("No space left on device"));
  EXPECT_THAT(GuestText("full_disk_recording.txt"), HasSubstr("it stays in the kernel"));
  const std::string all = "select count(*), sum(ts % 1000) from ftrace_event";
  EXPECT_EQ(GuestTrace("sysrq_again").Rows(all), GuestTrace("sysrq").Rows(all));
  EXPECT_EQ(GuestTrace("crash.0001").Rows(all), GuestTrace("sysrq").Rows(all));
}

TEST(Crashes, WhatCannotBeDoneIsExplained) {
  EXPECT_THAT(GuestText("nothing_yet.txt"), HasSubstr("has nothing of an earlier boot"));
  EXPECT_THAT(GuestText("second_recording.txt"), HasSubstr("another recording is using"));
}

TEST(Crashes, APanicForLackOfMemoryNamesWhatFilledIt) {
  EXPECT_THAT(
      Findings("crash.0002"),
      ContainsRegex(
          "^The machine went down .* asked for memory, with \"Out of memory: system-wide.*\n"
          "What filled the memory: [56][0-9][0-9].. MiB in glutton"));
}

TEST(Crashes, EachIsAnIncidentOnce) {
  EXPECT_THAT(GuestText("incidents.csv"),
              testing::MatchesRegex(
                  "\"?headline\"?\r?\n\"?The kernel panicked: sysrq triggered crash\"?\r?\n"
                  "\"?The kernel panicked: Out of memory\"?"));
  EXPECT_THAT(GuestText("history.json"),
              ContainsRegex("What filled the memory: [^\"]* in glutton[^\"]* Its trace is"));
  EXPECT_THAT(GuestText("watch.3.txt"), HasSubstr("crash: The machine went down"));
  EXPECT_THAT(GuestText("watch.3.again.txt"), Not(HasSubstr("crash")));
}

TEST(Crashes, AnOopsIsToldWithItsFunction) {
  EXPECT_THAT(
      Findings("oops"),
      ContainsRegex("\"Fatal exception\". That followed \"BUG: kernel NULL pointer dereference, "
                    "address: 0+8\", in fire\\+[^ ]* \\[t_fields\\]"));
}

TEST(Crashes, AModuleThatHasGoneIsNotTakenForTheNext) {
  const QueryableTrace trace = GuestTrace("oops");
  EXPECT_THAT(trace.Text(trace.Number("select min(id) from ftrace_event where name = 'kmalloc'")),
              ContainsRegex("call_site=(0x)?ffff.*bytes_req=4321"));
  EXPECT_THAT(trace.Text(trace.Number("select max(id) from ftrace_event where name = 'kmalloc'")),
              HasSubstr("[t_fields]"));
}

TEST(Crashes, AResetIsACrashWithNoPanic) {
  EXPECT_THAT(Findings("reset"), testing::StartsWith("The machine went down"));
  EXPECT_EQ(GuestTrace("reset").Rows("select kind, is_crash from boot_end"), "silence 1");
}

TEST(Crashes, ACleanRebootIsNone) {
  for (const auto& [name, kind] :
       {std::pair("reboot", "shutdown 0"), {"cleaned", "stop 0"}, {"stopped", "stop 0"}}) {
    EXPECT_EQ(GuestTrace(name).Rows("select kind, is_crash from boot_end"), kind) << name;
    EXPECT_THAT(Findings(name), Not(HasSubstr("went down"))) << name;
  }
  EXPECT_FALSE(ReadFile(GuestPath("crash.0003.pftrace")).ok());
}

TEST(Crashes, OnlyTheLastRingAndThoseOfThreeCrashesAreKept) {
  EXPECT_EQ(GuestText("rings"), "armed\nrescued.0002\nrescued.0003\nrescued.0004\nrescued.0007");
}

TEST(Crashes, PerfettosConfigReadsARingThatAnotherWrote) {
  const QueryableTrace trace = GuestTrace("frozen");
  EXPECT_GT(
      trace.Number(
          "select count(*) from \"sched/sched_process_exec\" where filename like '%brief_job'"),
      11);
  EXPECT_EQ(trace.Rows("select * from boot_end"), "");
  EXPECT_THAT(GuestText("frozen.txt"), HasSubstr("this boot's formats"));
}

}  // namespace
}  // namespace tracerd
