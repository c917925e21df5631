// The waits that look like sleep, and the idle threads that look like them.

#include <gmock/gmock.h>

#include <cerrno>

#include "analysis/report/stalls/schedule_fixture.h"

namespace tracerd {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr int64_t kMilli = 1'000'000;
constexpr int kWalkersCpu = 3;

class WaitsTest : public StallsTest {
 protected:
  // Whoever has just got that CPU has been off it for `dur_ms`, in that call.
  void ComeBack(double ms, double dur_ms, std::map<std::string, std::string> texts,
                std::map<std::string, int64_t> numbers = {}, int cpu = 0) {
    texts.try_emplace("state", "S");
    numbers["stretch"] = std::llround(dur_ms * kMilli);
    Generic(ms, "long_call", numbers, texts, cpu);
  }
  // A tick finds that whoever is on CPU 0 has been in the kernel for much of `dur_ms`.
  void FindInKernel(double ms, double dur_ms, std::map<std::string, std::string> texts,
                    std::map<std::string, int64_t> numbers = {}) {
    texts["state"] = "R";
    ComeBack(ms, dur_ms, std::move(texts), std::move(numbers));
  }
  void FindAppAsleep(double ms, const std::map<std::string, std::string>& texts,
                     const std::map<std::string, int64_t>& numbers = {}) {
    on_cpu_[kWalkersCpu] = kApp;
    Generic(ms, "found_asleep", numbers, texts, kWalkersCpu);
  }
  void Exchange(double ms, int64_t dur_ms, bool is_server, int cpu) {
    Generic(ms, "exchange", {{"dur", dur_ms * kMilli}, {"is_server", is_server ? 1 : 0}},
            {{"server", "127.0.0.1:80"}, {"client", "127.0.0.1:4000"}}, cpu);
  }
  void WaitOnFutex(double ms, int operation, int value, bool follows_zero) {
    SleepUntilServerWakes(ms);
    ComeBack(ms + 200, 200, {{"call", "futex"}},
             {{"futex_op", operation}, {"futex_val", value}, {"futex_follows_zero", follows_zero}});
  }
  // Two threads of process 10 take turns at waiting for 5 ms in vain.
  void TakeTurns(const std::string& program, bool follows_zero, int result = -ETIMEDOUT) {
    text_ = TextRelease("6.1.0") + TextProcess(kApp, program) +
            "packet { process_tree { threads { tid: 11 tgid: 10 name: 'worker' } } }";
    Switch(0, kPreempted, kApp);
    for (int turn = 0; turn < 60; ++turn) {
      Switch(1 + turn * 5.1, kAsleep, turn % 2 == 0 ? 11 : kApp);
      ComeBack(1 + turn * 5.1, 5.1, {{"call", "futex"}},
               {{"futex_op", 137}, {"futex_address", 4096}, {"futex_follows_zero", follows_zero}});
      Generic(1.01 + turn * 5.1, "sys_exit_futex", {{"ret", result}});
    }
  }
};

TEST_F(WaitsTest, AWriteWaitsForTheReaderWhichWasOnlyAsleep) {
  Start();
  Switch(5, kAsleep, kNobody, 1);
  Switch(10, kAsleep, kNobody);
  Switch(209, kPreempted, kServer, 1);
  ComeBack(209, 204, {{"call", "clock_nanosleep"}}, {}, 1);
  Wake(210, kApp, 1);
  Switch(210, kPreempted, kApp);
  ComeBack(210, 200, {{"call", "write"}, {"file_type", "pipe"}});
  EXPECT_THAT(
      Findings(),
      ElementsAre("app (pid 10) waited 200 ms for room to write to a pipe, from 0.010 s. That "
                  "was ended by server (pid 30), which meanwhile slept for 199 ms "
                  "(clock_nanosleep)."));
}

TEST_F(WaitsTest, AReadIsOnlyListedAndOnlyForAChosenProcess) {
  Start();
  SleepUntilServerWakes(10);
  ComeBack(210, 200, {{"call", "read"}, {"file_type", "pipe"}});
  EXPECT_THAT(Findings({.processes = {"app"}}), IsEmpty());
  const auto list_sleeps = [&](const WindowRequest& window) {
    std::string listed;
    for (const Section& section : Load(window).ReportBy(BuildStallReport).sections) {
      if (section.id != "sleeps") continue;
      for (const ResultRow& row : section.result.rows)
        listed += fmt::format("{}, {}", row.Text("call"), row.Number("its_tid"));
    }
    return listed;
  };
  EXPECT_EQ(list_sleeps({.processes = {"app"}}), "read on a pipe, 30");
  EXPECT_EQ(list_sleeps({}), "");
}

TEST_F(WaitsTest, AnRwlockIsALockAndWhatLooksLikeItIsNot) {
  Start();
  WaitOnFutex(1, 393, 3, /*follows_zero=*/true);
  EXPECT_THAT(Findings(), ElementsAre(HasSubstr("waited 200 ms for a lock (rwlock)")));
  // A condition variable of glibc 2.41, a semaphore, and a condition variable of Rust.
  WaitOnFutex(210, 393, 3, /*follows_zero=*/false);
  WaitOnFutex(420, 393, 0, /*follows_zero=*/true);
  WaitOnFutex(630, 137, 3, /*follows_zero=*/true);
  EXPECT_THAT(Times(), HasSubstr("lock 200; sleep 600"));
}

TEST_F(WaitsTest, TheSecondLockWithInheritanceIsAMutexToo) {
  Start();
  Generic(0, "sys_enter_futex", {{"op", 141}});
  SleepUntilServerWakes(1);
  EXPECT_THAT(Times(), HasSubstr("lock 200"));
}

TEST_F(WaitsTest, OnlyPythonsConditionVariableIsItsGil) {
  TakeTurns("python3", /*follows_zero=*/false);
  EXPECT_THAT(Findings(),
              Contains(HasSubstr("153 ms for Python's GIL in 30 turns, 50% of its time")));
  TakeTurns("python3", /*follows_zero=*/true);
  EXPECT_THAT(Findings(), IsEmpty());
  TakeTurns("java", /*follows_zero=*/false);
  EXPECT_THAT(Findings(), IsEmpty());
}

TEST_F(WaitsTest, AWaitForAReplyLeadsToItsServerAndIsToldOnlyOfAChosenProcess) {
  Start();
  Switch(10, kAsleep, kNobody);
  Switch(12, kAsleep, kNobody, 1);
  Switch(208, kPreempted, kServer, 1);
  Exchange(209, 198, /*is_server=*/true, 1);
  Switch(210, kPreempted, kApp);
  Exchange(211, 202, /*is_server=*/false, 0);
  EXPECT_THAT(Findings(), IsEmpty());
  EXPECT_THAT(Findings({.processes = {"app"}}),
              ElementsAre("app (pid 10) waited 200 ms for replies from 127.0.0.1:80, from 0.010 s. "
                          "That was ended by server (pid 30), which meanwhile slept for 196 ms in "
                          "the middle of requests to 127.0.0.1:80. Waiting for work over a "
                          "connection can look the same."));
}

TEST_F(WaitsTest, ASleepWithinARequestIsAFindingOnlyIfAProgramEndedIt) {
  Start();
  Switch(10, kAsleep, kNobody);
  Switch(400, kPreempted, kApp);
  Exchange(401, 395, /*is_server=*/true, 0);
  EXPECT_THAT(Findings({.processes = {"app"}}), IsEmpty());
  SleepUntilServerWakes(410);
  Exchange(611, 205, /*is_server=*/true, 0);
  EXPECT_THAT(Findings({.processes = {"app"}, .from_time = 405 * kMilli}),
              ElementsAre(HasSubstr("200 ms in the middle of requests")));
}

TEST_F(WaitsTest, AThreadThatWasStoppedDidNotWaitInItsNextCall) {
  Start();
  SleepUntilServerWakes(10, kStopped);
  Switch(211, kAsleep, kNobody);
  Switch(213, kPreempted, kApp);
  ComeBack(213, 2, {{"call", "write"}, {"file_type", "pipe"}});
  EXPECT_EQ(Times(), "running 11; backpressure 2; sleep 200");
}

TEST_F(WaitsTest, AThreadThatWasNotFollowedHasNoTime) {
  const std::string head = text_;
  const auto times_if = [&](const std::string& follows) {
    text_ =
        head + "packet { tracerd { subject { traced_pid: 10 follows_forks: " + follows + " } } }";
    on_cpu_.clear();
    Switch(0, kPreempted, kApp);
    At(1, "task_newtask { pid: 11 clone_flags: 0x10000 }");
    Switch(2, kAsleep, 11);
    Switch(3, kPreempted, kApp);
    At(500, "print { buf: 'end' }");
    return Times(11);
  };
  EXPECT_THAT(times_if("true"), HasSubstr("cpu_wait"));
  EXPECT_EQ(times_if("false"), "");
  EXPECT_THAT(Load().ReportBy(BuildStallReport).blind_spots, Contains(HasSubstr("add --follow")));
}

TEST_F(WaitsTest, ManyShortSyncsAreCountedWithTheirDirectory) {
  Start();
  for (int sync = 0; sync < 150; ++sync) {
    const double ms = 1 + sync * 40;
    Generic(ms, "sys_enter_fdatasync", {});
    Switch(ms + 0.2, kBlocked, kNobody);
    Switch(ms + 0.9, kPreempted, kApp);
    ComeBack(ms + 0.9, 0.7,
             {{"state", "D"}, {"call", "fdatasync"}, {"file", fmt::format("pg_wal/{}", sync % 3)}});
    Generic(ms + 1, "sys_exit_fdatasync", {});
  }
  EXPECT_THAT(Findings(),
              ElementsAre("app (pid 10) spent 150 ms syncing files (pg_wal/) in 150 syncs."));
  Switch(60'000, kAsleep, kNobody);
  EXPECT_THAT(Findings(), IsEmpty());
}

TEST_F(WaitsTest, TheKernelsPartOfALongStretchIsACallOrPageFaults) {
  Start();
  FindInKernel(300, 200, {{"call", "munmap"}}, {{"kernel_time", 200 * kMilli}, {"faults", 3}});
  FindInKernel(500, 200, {}, {{"kernel_time", 150 * kMilli}, {"faults", 90'000}});
  // As likely the time of interrupts.
  FindInKernel(900, 400, {}, {{"kernel_time", 60 * kMilli}, {"faults", 90'000}});
  EXPECT_EQ(Times(), "running 550; system_call 200; page_faults 150");
  EXPECT_THAT(Findings(), Contains(HasSubstr("ran for 200 ms inside system calls (munmap)")));
}

TEST_F(WaitsTest, OnlyTheSleepThatHasJustEndedWasInTheCall) {
  Start();
  SleepUntilServerWakes(10);
  SleepUntilServerWakes(210.002);
  // Its clock is read a little after the switch's.
  ComeBack(410.003, 200, {{"call", "write"}, {"file_type", "pipe"}});
  SleepUntilServerWakes(410.0025);
  EXPECT_EQ(Load().Rows("select kind from thread_activity where dur = 200e6 and waker_utid"),
            "sleep; backpressure; sleep");
}

TEST_F(WaitsTest, TheGilsTimeoutsAreKnownFromTheCallsResults) {
  TakeTurns("python3", /*follows_zero=*/false, /*result=*/0);
  EXPECT_THAT(Findings(), IsEmpty());
}

TEST_F(WaitsTest, AWaitThatOutlastsTheRecordingHasItsCause) {
  Start();
  Switch(10, kAsleep, kNobody);
  FindAppAsleep(510, {{"state", "S"}, {"call", "write"}, {"file_type", "pipe"}});
  EXPECT_THAT(Findings(), ElementsAre("app (pid 10) waited 500 ms for room to write to a pipe, "
                                      "from 0.010 s. That had not ended when the trace did."));
}

TEST_F(WaitsTest, AReplyThatHasNotComeIsWaitedForToTheEnd) {
  Start();
  Switch(10, kAsleep, kNobody);
  FindAppAsleep(310, {{"state", "S"}, {"call", "read"}, {"file_type", "socket"}});
  Exchange(310, 301, /*is_server=*/false, kWalkersCpu);
  At(410, "print { buf: 'later' }", 1);
  EXPECT_THAT(Findings({.processes = {"app"}}),
              ElementsAre(HasSubstr("400 ms for replies from 127.0.0.1:80, from 0.010 s. That had "
                                    "not ended")));
}

TEST_F(WaitsTest, AWaitThatBeganBeforeTheRecordingHasItsCause) {
  Switch(0, kPreempted, kServer, 1);
  FindAppAsleep(5, {{"state", "S"}, {"call", "futex"}},
                {{"futex_op", 128}, {"futex_val", 2}, {"futex_has_owner", 1}});
  At(300, "print { buf: 'later' }", 1);
  EXPECT_THAT(Findings({.processes = {"app"}}),
              ElementsAre("app (pid 10) waited 300 ms for a lock (mutex), from 0.000 "
                          "s. That began before the trace, and outlasted it."));
  Wake(400, kApp, 1);
  Switch(400, kPreempted, kApp);
  EXPECT_THAT(Findings({.processes = {"app"}}),
              ElementsAre("app (pid 10) waited 400 ms for a lock (mutex), from 0.000 s. That was "
                          "ended by server (pid 30), which meanwhile ran for 400 ms. The wait "
                          "began before the trace."));
}

TEST_F(WaitsTest, AWaitFromBeforeTheRecordingIsSleepUnlessItsProcessIsChosenOrItIsUninterruptible) {
  const std::string head = text_;
  const auto find_in = [&](const std::map<std::string, std::string>& texts,
                           const std::map<std::string, int64_t>& numbers = {}) {
    text_ = head;
    on_cpu_.clear();
    Switch(0, kPreempted, kServer, 1);
    FindAppAsleep(200, texts, numbers);
  };
  for (const char* const call : {"flock", "fcntl", "futex", "write"}) {
    find_in({{"state", "S"}, {"call", call}, {"file_type", "pipe"}}, {{"futex_op", 134}});
    EXPECT_EQ(Times(), "sleep 200") << call;
    EXPECT_THAT(Findings(), IsEmpty()) << call;
    EXPECT_THAT(Findings({.processes = {"app"}}), ElementsAre(HasSubstr("200 ms"))) << call;
  }
  find_in({{"state", "D"}, {"call", "read"}});
  EXPECT_THAT(Findings(), ElementsAre(HasSubstr("200 ms")));
}

TEST_F(WaitsTest, TheRecordersOwnEventsDoNotShortenALoss) {
  Switch(0, kPreempted, kApp);
  Switch(10, kPreempted, kMake);
  for (const char* const name : {"long_call", "found_asleep", "exchange", "cpu_quota"})
    Generic(4999, name, {});
  text_ += R"(packet { ftrace_events { cpu: 0 lost_events: true event { timestamp: 6000000000
    pid: 20 sched_switch { prev_pid: 20 prev_state: 0 next_pid: 10 } } } })";
  EXPECT_EQ(Times(), "running 10");
}

TEST_F(WaitsTest, AThreadThatIsFoundAsleepIsStalledOnlyWhereItCannotBeIdle) {
  const std::string head = text_;
  const auto times_if = [&](const std::string& state, const std::string& call,
                            const std::map<std::string, int64_t>& numbers = {}) {
    text_ = head;
    on_cpu_.clear();
    Switch(0, kPreempted, kServer, 1);
    FindAppAsleep(200, {{"state", state}, {"call", call}}, numbers);
    return Load({.processes = {"app"}})
        .Rows(
            "select kind, dur / 1000000 from thread_time join thread using (utid) where tid = 10");
  };
  EXPECT_EQ(times_if("S", "epoll_wait"), "sleep 200");
  EXPECT_EQ(times_if("S", "flock"), "lock 200");
  EXPECT_EQ(times_if("T", ""), "sleep 200");
  EXPECT_EQ(times_if("D", "vfork"), "sleep 200");
  EXPECT_EQ(times_if("D", "read"), "blocked 200");
  EXPECT_EQ(times_if("D", "fsync"), "sync 200");
  // musl's pthread_join.
  EXPECT_EQ(times_if("S", "futex", {{"futex_op", 128}, {"futex_val", 2}}), "sleep 200");
}

TEST_F(WaitsTest, AStretchInTheKernelThatIsToldOfAgainCountsOnceAndExplainsNoSleep) {
  Start();
  for (const int ms : {60, 130, 200})
    FindInKernel(10 + ms, ms, {{"call", "munmap"}}, {{"kernel_time", (ms - 8) * kMilli}});
  SleepUntilServerWakes(220);
  FindInKernel(420, 205, {{"call", "write"}, {"file_type", "pipe"}});
  // Outside calls, and without faults.
  FindInKernel(520, 100, {}, {{"kernel_time", 100 * kMilli}});
  EXPECT_EQ(Times(), "running 120; system_call 200; sleep 200");
  // The last takes the other two back.
  FindInKernel(600, 70, {{"call", "getpid"}}, {{"kernel_time", 70 * kMilli}});
  FindInKernel(680, 70, {{"call", "getpid"}}, {{"kernel_time", 70 * kMilli}});
  FindInKernel(700, 170, {{"call", "getpid"}});
  EXPECT_EQ(Times(), "running 300; system_call 200; sleep 200");
}

TEST_F(WaitsTest, ASyncTakesInItsShortWaitsForACpuAndSaysSo) {
  Start();
  for (int ms = 0; ms < 400; ms += 20) {
    Generic(ms, "sys_enter_fdatasync", {});
    Switch(ms, kBlocked, kMake);
    Wake(ms + 6, kApp, 1);
    Switch(ms + 10, kAsleep, kApp);
    ComeBack(ms + 10, 10, {{"state", "D"}, {"call", "fdatasync"}, {"file", "log"}});
    Generic(ms + 10, "sys_exit_fdatasync", {});
  }
  EXPECT_THAT(Findings(), ElementsAre("app (pid 10) spent 200 ms syncing files (log) in 20 syncs, "
                                      "40% of it in waits for a CPU."));
  Generic(400, "sys_enter_fdatasync", {});
  Switch(400, kPreempted, kMake);
  Switch(700, kAsleep, kApp);
  EXPECT_THAT(Times(), HasSubstr("cpu_wait 300; sync 200"));
}

TEST_F(WaitsTest, AnIdleThreadIsNoFindingForAWakerThatSharesItsCpu) {
  Start();
  Switch(1, kAsleep, kNobody);
  for (int ms = 1; ms < 400; ms += 10) {
    Switch(ms, kPreempted, kMake, 1);
    Switch(ms + 7, kPreempted, kServer, 1);
  }
  Wake(400, kApp, 1);
  EXPECT_THAT(Findings({.processes = {"app"}}), IsEmpty());
}

TEST_F(WaitsTest, AChainGoesOnFromANewWakerToTheThreadThatStartedIt) {
  Start();
  Switch(1, kAsleep, kNobody);
  Switch(1, kBlocked, kNobody, 1);
  Switch(291, kPreempted, kServer, 1);
  At(295, "task_newtask { pid: 40 comm: 'cat' }", 1);
  Switch(296, kAsleep, 40, 1);
  Wake(301, kApp, 1);
  Switch(301, kPreempted, kApp);
  ComeBack(301, 300, {{"call", "write"}, {"file_type", "pipe"}});
  EXPECT_THAT(Findings({.processes = {"app"}}),
              ElementsAre(testing::EndsWith("(pid 40), which had just been started by server (pid "
                                            "30), which meanwhile was blocked in the kernel for "
                                            "290 ms.")));
}

TEST_F(WaitsTest, AnotherCgroupsNewQuotaEndsNoWait) {
  Start();
  At(19.9, "kprobe_event { name: 'throttle_cfs_rq' type: KPROBE_TYPE_INSTANT }");
  Generic(19.91, "cpu_quota", {{"queue", 1}, {"is_throttled", 1}});
  Switch(20, kPreempted, kMake);
  for (const auto& [ms, queue] : {std::pair(100, 1), {140, 2}}) {
    At(ms, "kprobe_event { name: 'unthrottle_cfs_rq' type: KPROBE_TYPE_INSTANT }");
    Generic(ms, "cpu_quota", {{"queue", queue}, {"is_throttled", 0}});
  }
  Switch(150, kPreempted, kApp);
  EXPECT_EQ(Times(), "running 20; cpu_wait 50; cpu_quota 80");
}

TEST_F(WaitsTest, AWaitOnTwoCpusHasALaneForEachAndItsCulprit) {
  Start();
  Switch(10, kPreempted, kMake);
  At(130, "sched_migrate_task { pid: 10 orig_cpu: 0 dest_cpu: 1 }");
  Switch(210, kAsleep, kApp, 1);
  EXPECT_EQ(Load().Rows("select distinct lane from stall_timeline"), "app (pid 10); CPU 0; CPU 1");
  EXPECT_EQ(Load().Rows("select culprit from stall_chain"), "make (pid 20)");
}

TEST_F(WaitsTest, WithoutAListOfProcessesTheKernelsThreadsAreKnownByName) {
  for (const auto& [tid, name] : {std::pair(71, "jbd2/sda1-8"), {72, "kswapd0"}, {73, "kitty"}}) {
    At(0,
       fmt::format("sched_switch {{ prev_pid: {} prev_comm: '{}' prev_state: 2 next_pid: 0 }}", tid,
                   name),
       tid);
    At(200, fmt::format("sched_switch {{ prev_pid: 0 next_pid: {} next_comm: '{}' }}", tid, name),
       tid);
  }
  EXPECT_THAT(Findings(), ElementsAre(HasSubstr("kitty")));
}

}  // namespace
}  // namespace tracerd
