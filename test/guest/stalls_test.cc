// Each made stall gets its cause and its duration. The scenario is `stalls`.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "analysis/report/stalls/stall_report.h"
#include "test/guest/guest_files.h"

namespace tracerd {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::IsEmpty;

Report ReportOn(const std::string& name) {
  const QueryableTrace trace = GuestTrace("stalls/" + name);
  EXPECT_EQ(trace.Troubles(), "");
  return trace.ReportBy(BuildStallReport);
}

// The program's weightiest finding must be of that kind, and agree with what it measured itself.
std::string ExpectStallIn(const Report& report, const std::string& program,
                          const std::string& kind) {
  for (const Observation& finding : report.observations) {
    if (!finding.facts.Text("thread").starts_with(program + " (pid")) continue;
    const double measured = std::stod(GuestText("stalls/" + program + ".ns"));
    EXPECT_EQ(finding.kind, kind) << finding.sentence;
    EXPECT_NEAR(finding.facts.Number("total_dur"), measured, measured / 10) << finding.sentence;
    return finding.sentence;
  }
  ADD_FAILURE() << "no finding on " << program;
  return "";
}

std::string ExpectStall(const std::string& program, const std::string& kind) {
  static const Report report = ReportOn("made");
  return ExpectStallIn(report, program, kind);
}

TEST(Stalls, WaitsThatLookLikeSleepLeadToTheSleeper) {
  if (GuestIs("armv7")) GTEST_SKIP() << "a 32-bit tracerd has no BPF";
  const Report report = QueryableTrace::FromFile(GuestPath("stalls/asleep.pftrace"),
                                                 WindowRequest{.processes = {"*_waiter"}})
                            .ReportBy(BuildStallReport);
  const auto led_to_sleeper = [](const std::string& what) {
    return ContainsRegex(what + ".* ended by sleeper .* slept for");
  };
  EXPECT_THAT(ExpectStallIn(report, "rwlock_waiter", "lock"), led_to_sleeper("rwlock"));
  EXPECT_THAT(ExpectStallIn(report, "pipe_waiter", "backpressure"), led_to_sleeper("to a pipe"));
  EXPECT_THAT(ExpectStallIn(report, "tcp_waiter", "reply"), led_to_sleeper("from 127.0.0.1:8000"));
  EXPECT_THAT(ExpectStallIn(report, "tcp_waiter", "reply"), HasSubstr("in the middle of requests"));
  EXPECT_THAT(ExpectStallIn(report, "unix_waiter", "reply"),
              led_to_sleeper("from /tmp/stalled.socket"));
}

TEST(Stalls, OneLongCall) {
  if (GuestIs("armv7")) GTEST_SKIP() << "a 32-bit tracerd has no BPF";
  EXPECT_THAT(ExpectStallIn(ReportOn("asleep"), "long_caller", "system_call"),
              HasSubstr("(getrandom)"));
}

TEST(Stalls, AHungProgramGetsItsCause) {
  if (GuestIs("armv7")) GTEST_SKIP() << "a 32-bit tracerd has no BPF";
  const QueryableTrace trace = QueryableTrace::FromFile(GuestPath("stalls/hung.pftrace"),
                                                        WindowRequest{.processes = {"*_waiter"}});
  const double length = trace.Number("select max(ts) - min(ts) from ftrace_event");
  std::vector<std::string> sentences;
  for (const Observation& finding : trace.ReportBy(BuildStallReport).observations) {
    sentences.push_back(finding.sentence);
    if (!finding.sentence.ends_with("outlasted it.")) continue;
    EXPECT_NEAR(finding.facts.Number("total_dur"), length, length / 10) << finding.sentence;
  }
  for (const char* const pattern :
       {R"(^mutex_waiter .* a lock \(mutex\).* began before the trace, and outlasted it)",
        R"(^rwlock_waiter .* a lock \(rwlock\).* began before the trace, and outlasted it)",
        "^pipe_waiter .* to a pipe.* began before the trace, and outlasted it",
        "^tcp_waiter .* replies from 127.0.0.1:8000.* had not ended"})
    EXPECT_THAT(sentences, testing::Contains(ContainsRegex(pattern)));
}

TEST(Stalls, ACpuHog) {
  EXPECT_THAT(ExpectStall("victim", "cpu_wait"), ContainsRegex("for CPU 1 .* behind cpu_hog \\("));
}

TEST(Stalls, AThrottledDisk) {
  ExpectStall("disk_reader", "block_io");
  EXPECT_EQ(GuestTrace("stalls/made")
                .Rows("select io_wait, blocked_function glob '*bio*' or blocked_function glob "
                      "'*blk*' from thread_state join thread using (utid) where name = "
                      "'disk_reader' and state = 'D' order by dur desc limit 1"),
            "1 1");
}

TEST(Stalls, ACgroupsReclaim) {
  EXPECT_THAT(ExpectStall("grower", "reclaim"), HasSubstr("at its cgroup's limit"));
}

TEST(Stalls, ACgroupsQuota) { ExpectStall("rationed", "cpu_quota"); }

TEST(Stalls, AQuotaOnACpuThatIsNeverIdle) { ExpectStall("crowded", "cpu_quota"); }

TEST(Stalls, ALockWhoseHolderIsStarved) {
  EXPECT_THAT(ExpectStall("lock_waiter", "lock"),
              ContainsRegex("ended by holder .* waited .* for CPU 1, .* behind cpu_hog \\("));
}

TEST(Stalls, StacksAreTakenOnlyForUninterruptibleSleeps) {
  const QueryableTrace trace = GuestTrace("stalls/made");
  const int64_t blocks = trace.Number("select count(*) from thread_state where state = 'D'");
  // The trace may end between a switch and its stack.
  EXPECT_NEAR(trace.Number("select count(*) from perf_sample"), blocks, 2);
  EXPECT_GE(blocks, 10);
}

TEST(Stalls, AnIdleMachineHasNoFindingAndNothingUnrecorded) {
  const Report report = ReportOn("idle");
  for (const Observation& finding : report.observations) ADD_FAILURE() << finding.sentence;
  if (GuestIs("armv7")) {
    EXPECT_THAT(report.blind_spots, testing::ElementsAre(HasSubstr("and BPF")));
  } else {
    EXPECT_THAT(report.blind_spots, IsEmpty());
  }
}

}  // namespace
}  // namespace tracerd
