// Small schedules, and what the tables and the report make of them. Times are in milliseconds.

#include "analysis/report/stalls/stall_report.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "analysis/reader/trace_loader.h"
#include "analysis/report/report_page.h"
#include "analysis/report/stalls/schedule_fixture.h"
#include "analysis/stalls/blocked_stacks.h"
#include "test/or_throw.h"
#include "test/proto_view.h"
#include "test/queryable_trace.h"

namespace tracerd {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

TEST_F(StallsTest, AWaitForACpuIsBlamedOnWhoeverHadIt) {
  Switch(0, kPreempted, kApp, 2);
  Switch(10, kPreempted, kMake, 2);
  Switch(160, kAsleep, kApp, 2);
  Switch(170, kPreempted, kServer, 2);
  Switch(220, kAsleep, kApp, 2);
  EXPECT_THAT(Findings(), ElementsAre("app (pid 10) waited 200 ms for CPU 2 in 2 turns, 75% of it "
                                      "behind make (pid 20)."));
  EXPECT_THAT(Findings({.processes = {"make"}}), IsEmpty());
  EXPECT_THAT(Findings({.from_time = 50'000'000}), ElementsAre(HasSubstr("waited 160 ms")));
}

TEST_F(StallsTest, AWaitIsDividedWhereTheThreadMigrates) {
  Start();
  Switch(10, kPreempted, kMake);
  At(190, "sched_migrate_task { pid: 10 orig_cpu: 0 dest_cpu: 1 }");
  Switch(210, kAsleep, kApp, 1);
  EXPECT_THAT(Findings(), ElementsAre(HasSubstr("90% of it behind make")));
}

TEST_F(StallsTest, ACpuThatIdlesBesideAPreemptedThreadShowsAQuota) {
  Start();
  Switch(20, kPreempted, kNobody);
  Switch(200, kPreempted, kApp);
  EXPECT_EQ(Times(), "running 20; cpu_quota 180");
}

TEST_F(StallsTest, ASlowWakeUpAndAMoveToAnIdleCpuAreNoQuota) {
  Start();
  Switch(10, kAsleep, kMake);
  Wake(20, kApp, 1);
  Switch(21, kAsleep, kNobody);
  Switch(50, kPreempted, kApp);
  Switch(60, kPreempted, kMake);
  Switch(70, kAsleep, kNobody, 1);
  Switch(90, kPreempted, kApp, 1);
  EXPECT_EQ(Times(), "running 20; cpu_wait 60; sleep 10");
}

TEST_F(StallsTest, KprobesShowAQuotaOnABusyCpu) {
  Start();
  At(19.9, "kprobe_event { name: 'throttle_cfs_rq' type: KPROBE_TYPE_INSTANT }");
  Switch(20, kPreempted, kMake);
  At(100, "kprobe_event { name: 'unthrottle_cfs_rq' type: KPROBE_TYPE_INSTANT }");
  Switch(104, kPreempted, kApp);
  EXPECT_EQ(Times(), "running 20; cpu_wait 4; cpu_quota 80");
}

TEST_F(StallsTest, InterruptsReclaimAndCompactionComeOutOfRunningTime) {
  Start();
  At(10, "mm_vmscan_memcg_reclaim_begin {}");
  At(12, "softirq_entry { vec: 3 }");
  At(13, "irq_handler_entry { name: 'eth0' }");
  At(14, "irq_handler_exit {}");
  At(15, "softirq_exit { vec: 3 }");
  // A wait for the CPU is not the fault of reclaim, but a sleep is.
  Switch(20, kPreempted, kMake);
  Switch(30, kAsleep, kApp);
  SleepUntilServerWakes(40, kBlocked);
  At(250, "mm_vmscan_memcg_reclaim_end {}");
  At(260, "mm_compaction_begin {}");
  At(265, "mm_compaction_end {}");
  Switch(270, kAsleep, kNobody);
  EXPECT_EQ(Times(), "running 25; cpu_wait 10; interrupts 3; reclaim 227; compaction 5");
  EXPECT_THAT(Findings(), ElementsAre(HasSubstr("227 ms reclaiming memory at its cgroup's limit")));
}

TEST_F(StallsTest, OnlyAFutexThatIsAContendedMutexIsALock) {
  Start();
  // A condition variable, then a mutex that was released in time, then one that was not.
  Generic(0, "sys_enter_futex", {{"op", 393}, {"val", 2}});
  SleepUntilServerWakes(1);
  Generic(202, "sys_enter_futex", {{"op", 128}, {"val", 2}});
  Generic(203, "sys_exit_futex", {{"ret", -11}});
  SleepUntilServerWakes(204);
  Generic(405, "sys_enter_futex", {{"op", 128}, {"val", 2}});
  SleepUntilServerWakes(406);
  EXPECT_EQ(Times(), "running 6; lock 200; sleep 400");
}

TEST_F(StallsTest, AFileLockExplainsOneSleep) {
  Start();
  Generic(0, "flock_lock_inode", {{"ret", 1}});
  SleepUntilServerWakes(1);
  SleepUntilServerWakes(202);
  EXPECT_EQ(Times(), "running 2; lock 200; sleep 200");
}

TEST_F(StallsTest, OnlyABinderCallThatGetsAReplyIsWaitedFor) {
  Start();
  At(0, "binder_transaction { flags: 1 }");
  SleepUntilServerWakes(1);
  At(202, "binder_transaction_received {}");
  At(203, "binder_transaction { flags: 16 }");
  SleepUntilServerWakes(204);
  At(405, "binder_transaction_received {}");
  At(406, "binder_transaction { flags: 16 }");
  SleepUntilServerWakes(407);
  EXPECT_EQ(Times(), "running 7; binder 200; sleep 400");
}

TEST_F(StallsTest, AFailedBinderCallIsNoWaitAndACallbackEndsNone) {
  Start();
  At(0, "binder_transaction { debug_id: 1 }");
  At(1, "binder_transaction { debug_id: 2 }", 1);
  SleepUntilServerWakes(1);
  At(202, "binder_transaction_received { debug_id: 2 }");
  EXPECT_EQ(Times(), "running 2; sleep 200");

  At(203, "binder_transaction { debug_id: 3 }");
  At(204, "binder_transaction { debug_id: 4 to_thread: 10 }", 1);
  At(205, "binder_transaction_received { debug_id: 4 }");
  At(206, "binder_transaction { debug_id: 5 reply: 1 }");
  SleepUntilServerWakes(207);
  At(408, "binder_transaction_received { debug_id: 6 }");
  EXPECT_EQ(Times(), "running 8; binder 200; sleep 200");
}

TEST_F(StallsTest, AThreadThatOnlyPollsASleepingServerIsNoFinding) {
  Start();
  Switch(0, kAsleep, kNobody, 1);
  for (int ms = 0; ms < 2000; ms += 200) {
    At(ms, "binder_transaction {}");
    Switch(ms + 1, kAsleep, kNobody);
    Switch(ms + 198, kPreempted, kServer, 1);
    Wake(ms + 199, kApp, 1);
    Switch(ms + 199, kAsleep, kNobody, 1);
    Switch(ms + 199, kPreempted, kApp);
    At(ms + 199.5, "binder_transaction_received {}");
  }
  EXPECT_THAT(Findings(), IsEmpty());
  At(3000, "softirq_entry {}");
  EXPECT_THAT(Findings(), ElementsAre(HasSubstr("waited 2.0 s for binder calls in 10 turns")));
}

TEST_F(StallsTest, TheChainOfWakersEndsAtWhoeverHeldThingsUp) {
  Start();
  Generic(0, "sys_enter_futex", {{"op", 128}, {"val", 2}});
  Switch(0, kAsleep, kNobody);
  Switch(10, kPreempted, kMake, 1);
  Switch(290, kAsleep, kServer, 1);
  Wake(300, kApp, 1);
  Switch(300, kPreempted, kApp);
  EXPECT_THAT(Findings({.processes = {"app"}}),
              ElementsAre("app (pid 10) waited 300 ms for a lock (mutex), from 0.000 s. That was "
                          "ended by server (pid 30), which meanwhile waited 280 ms for CPU 1, all "
                          "of it behind make (pid 20)."));
}

TEST_F(StallsTest, APlainSleepIsToldOfOnlyOnRequestAndOnlyBehindAStall) {
  Start();
  SleepUntilServerWakes(0);
  Switch(210, kAsleep, kNobody);
  Switch(210, kPreempted, kMake, 1);
  Switch(350, kAsleep, kServer, 1);
  Wake(360, kApp, 1);
  EXPECT_THAT(Findings(), ElementsAre(HasSubstr("server (pid 30) waited 140 ms for CPU 1")));
  EXPECT_THAT(Findings({.processes = {"app"}}),
              ElementsAre(HasSubstr("slept for 150 ms, from 0.210 s. That was ended by server")));
  // If the trace can't tell interrupts from threads, the server may only have been interrupted.
  Switch(380, kAsleep, kNobody, 1);
  Wake(390, kServer, 1);
  EXPECT_THAT(Findings({.processes = {"app"}}), IsEmpty());
}

TEST_F(StallsTest, AThreadThatIsWokenOnItsWayToSleepWaitsForTheCpu) {
  Start();
  Wake(9.99, kApp, 1);
  Switch(10, kBlocked, kMake);
  Switch(50, kAsleep, kApp);
  EXPECT_EQ(Times(), "running 10; cpu_wait 40");
}

TEST_F(StallsTest, TimeAroundAMissingSwitchIsLeftOut) {
  Switch(0, kPreempted, kApp);
  on_cpu_[0] = kMake;
  Switch(100, kAsleep, kApp);
  Switch(110, kAsleep, kServer);
  on_cpu_[0] = kMake;
  Switch(200, kAsleep, kNobody);
  EXPECT_EQ(Times(), "running 10; sleep 90");
  EXPECT_EQ(Times(kServer), "");
  EXPECT_THAT(Load().ReportBy(BuildStallReport).blind_spots,
              Contains(HasSubstr("In 2 places, a switch is missing")));
}

TEST_F(StallsTest, NoWaitAndNoReclaimReachesAcrossLostEvents) {
  Switch(0, kPreempted, kApp);
  At(5, "mm_vmscan_direct_reclaim_begin {}");
  Switch(10, kPreempted, kMake);
  At(30, "print { buf: 'the last before the loss' }");
  text_ += R"(packet { ftrace_events { cpu: 0 lost_events: true event { timestamp: 6000000000
    pid: 20 sched_switch { prev_pid: 20 prev_state: 0 next_pid: 10 } } } })";
  on_cpu_[0] = kApp;
  At(5040, "mm_vmscan_direct_reclaim_end {}");
  EXPECT_EQ(Times(), "running 45; cpu_wait 20; reclaim 5");
}

TEST_F(StallsTest, AWaitThatLastsToTheEndIsCalledSoAndSchedWakeupWillDo) {
  Start();
  Switch(1, kAsleep, kMake);
  At(100, "sched_wakeup { pid: 10 }");
  Switch(500, kAsleep, kNobody, 1);
  EXPECT_EQ(Times(), "running 1; cpu_wait 400; sleep 99");
  EXPECT_THAT(Load().ReportBy(BuildStallReport).observations.at(0).sentence,
              testing::EndsWith("That had not ended when the trace did."));
}

TEST_F(StallsTest, AndroidTellsOfBlockIoWithoutStacks) {
  Start();
  SleepUntilServerWakes(0, kBlocked);
  EXPECT_THAT(Load().ReportBy(BuildStallReport).blind_spots,
              Contains(HasSubstr("No kernel stacks")));
  Switch(210, kBlocked, kNobody);
  Wake(240, kApp, 1);
  At(240, "sched_blocked_reason { pid: 10 io_wait: 1 }", 1);
  EXPECT_EQ(Times(), "running 10; block_io 30; blocked 200");
}

TEST_F(StallsTest, ANameStaysTextInThePage) {
  text_ +=
      "packet { process_tree { processes { pid: 40 cmdline_is_comm: true cmdline: '<img onerror>' "
      "} "
      "threads { tid: 40 tgid: 40 name: '<img onerror>' } } }";
  Start();
  Switch(10, kPreempted, 40);
  Switch(200, kAsleep, kApp);
  const QueryableTrace trace = Load();
  const std::string page =
      FormatReportPage(trace.ReportBy(BuildStallReport), &trace.database()).html;
  EXPECT_THAT(page, HasSubstr(R"("label":"\u003cimg onerror> (pid 40))"));
  EXPECT_THAT(page, Not(HasSubstr("<img onerror>")));
}

TEST_F(StallsTest, ATraceWithoutSwitchesIsRefused) {
  Wake(0, kApp);
  EXPECT_THAT(BuildStallReport(&Load().database()).status().message(),
              HasSubstr("no sched_switch events"));
}

std::string Explain(const std::vector<std::string_view>& functions) {
  const BlockReason reason = ExplainBlock(functions, /*is_known_io_wait=*/false);
  return fmt::format("{} {} {:d}", NameOf(reason.activity), reason.function, reason.is_io_wait);
}

TEST(BlockedStacks, TheFunctionsTellTheKindOfWait) {
  EXPECT_EQ(Explain({"__traceiter_sched_switch", "__schedule", "schedule", "io_schedule",
                     "folio_wait_bit_common", "filemap_read"}),
            "block_io folio_wait_bit_common 1");
  EXPECT_EQ(Explain({"io_schedule", "folio_wait_bit_common", "filemap_fault"}),
            "file_fault folio_wait_bit_common 1");
  EXPECT_EQ(Explain({"io_schedule", "__folio_lock_or_retry", "do_swap_page"}),
            "swap_fault __folio_lock_or_retry 1");
  EXPECT_EQ(Explain({"schedule", "rwsem_down_read_slowpath", "down_read", "filemap_fault"}),
            "lock filemap_fault 0");
  EXPECT_EQ(Explain({"schedule", "jbd2_log_wait_commit"}), "block_io jbd2_log_wait_commit 0");
  EXPECT_EQ(Explain({"schedule_timeout_killable", "mem_cgroup_handle_over_high"}),
            "reclaim mem_cgroup_handle_over_high 0");
  EXPECT_EQ(Explain({"wait_for_completion_state", "kernel_clone"}), "sleep kernel_clone 0");
  EXPECT_EQ(Explain({"schedule_timeout", "msleep", "some_driver"}), "blocked msleep 0");
}

}  // namespace
}  // namespace tracerd
