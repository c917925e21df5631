// Forks, execs, exits and polls: what each process is said to hold, and what it is called.

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <sched.h>

#include "analysis/memory/memory_results.h"
#include "analysis/memory/thresholds.h"
#include "base/strings.h"
#include "test/queryable_trace.h"

namespace tracerd {
namespace {

constexpr int kFile = 0;
constexpr int kAnon = 1;
constexpr int kShmem = 3;
constexpr int kServer = 10;

// Sizes are in MiB, and each event comes a millisecond after the one before.
class ProcessModelTest : public testing::Test {
 protected:
  void Add(int tid, const std::string& payload) { text_ += TextEvent(Tick(), tid, payload); }
  int64_t Tick() { return now_ += 1'000'000; }
  void Wait(int64_t seconds) { now_ += seconds * 1'000'000'000; }

  void Rss(int tid, int member, int64_t size, int space, bool is_current = true) {
    Add(tid, fmt::format("rss_stat {{ member: {} size: {} mm_id: {} curr: {:d} }}", member,
                         size << 20, space, is_current));
  }
  void Anon(int pid, int64_t size) { Rss(pid, kAnon, size, pid); }

  void NewTask(int creator, int tid, int flags) {
    Add(creator,
        fmt::format("task_newtask {{ pid: {} comm: 'server' clone_flags: {} }}", tid, flags));
  }
  // The parent fills the child's address space, and then the child touches its code.
  void Fork(int parent, int child, int64_t size) {
    Rss(parent, kAnon, size, child, false);
    NewTask(parent, child, 0);
    Rss(child, kFile, 0, child);
  }
  void Exec(int pid, const std::string& path, int new_space) {
    Rss(pid, kAnon, 0, pid, false);
    Add(pid, fmt::format("task_rename {{ pid: {} newcomm: '{}' }}", pid,
                         path.substr(path.rfind('/') + 1)));
    Rss(pid, kAnon, 1, new_space);
    Add(pid,
        fmt::format("sched_process_exec {{ pid: {0} old_pid: {0} filename: '{1}' }}", pid, path));
  }
  void ExitThread(int tid) { Add(tid, fmt::format("sched_process_exit {{ pid: {} }}", tid)); }
  void Exit(int pid) {
    Rss(pid, kAnon, 0, pid, false);
    ExitThread(pid);
  }

  void Poll(int pid, const std::vector<std::pair<std::string, double>>& sizes) {
    text_ +=
        fmt::format("packet {{ timestamp: {} process_stats {{ processes {{ pid: {}", Tick(), pid);
    for (const auto& [field, size] : sizes)
      text_ += fmt::format(" {}_kb: {:.0f}", field, size * 1024);
    text_ += " } } }\n";
  }

  void Describe(int pid, const std::string& command_line) {
    text_ += fmt::format(
        "packet {{ timestamp: {} process_tree {{ processes {{ pid: {} cmdline: ['{}'] }} }} }}\n",
        Tick(), pid, fmt::join(Split(command_line, " "), "', '"));
  }

  std::string Rows(const std::string& sql) const {
    return QueryableTrace::FromText(text_).Rows(sql);
  }
  // "PEAK LAST", of all the processes together.
  std::string Total() const {
    return Rows(
        "select cast(round(max(total) / 1048576.0) as int), cast(round(sum(change) / 1048576.0) "
        "as int) from (select change, sum(change) over (order by id) as total from memory_share)");
  }
  std::string Summary(int pid, const std::string& columns) const {
    return Rows(fmt::format(
        "select {} from process_memory join process using (upid) where pid = {}", columns, pid));
  }

  std::string text_ = TextProcess(kServer, "server");
  int64_t now_ = 0;
};

TEST_F(ProcessModelTest, MemoryFromBeforeAnExecIsNotTheNewPrograms) {
  Anon(kServer, 200);
  Fork(kServer, 11, 200);
  Exec(11, "/bin/sleep", 99);
  Wait(1);
  ExitThread(11);
  EXPECT_EQ(Summary(11, "display_name, peak_rss >> 20, pattern"), "sleep 1 steady");
  EXPECT_EQ(Total(), "201 200");
}

TEST_F(ProcessModelTest, ASecondAddressSpaceTellsOfAnExec) {
  Anon(kServer, 200);
  Rss(kServer, kAnon, 0, kServer, false);
  Rss(kServer, kAnon, 1, 99);
  EXPECT_EQ(Summary(kServer, "peak_rss >> 20"), "1");
}

TEST_F(ProcessModelTest, AnExecEndsWhatWasOnlyPolled) {
  Poll(kServer, {{"rss_anon", 200}, {"rss_shmem", 50}});
  Exec(kServer, "/bin/sleep", 99);
  EXPECT_EQ(Summary(kServer, "peak_rss >> 20"), "1");
  EXPECT_EQ(Total(), "250 1");
}

constexpr const char* kStepsOfFourMebibytes =
    "packet { tracerd { rss_steps { source: 'BPF' step: 4194304 } } }\n";

TEST_F(ProcessModelTest, WhatAParentGainedSinceItsLastStepCountsOnce) {
  text_ += kStepsOfFourMebibytes;
  Anon(kServer, 200);
  for (int worker = 11; worker <= 18; ++worker) {
    NewTask(kServer, worker, 0);
    Anon(worker, 203);
  }
  EXPECT_EQ(Total(), "203 203");
}

TEST_F(ProcessModelTest, APollTellsOfGrowthThatIsLessThanAStep) {
  text_ += kStepsOfFourMebibytes;
  Anon(kServer, 48);
  Poll(kServer, {{"rss_anon", 50}});
  Poll(kServer, {{"rss_anon", 56}});
  Anon(kServer, 52);
  EXPECT_EQ(Rows("select cast(value as int) >> 20 from counter"), "48; 50; 52");
}

TEST_F(ProcessModelTest, AVforkChildsNewAddressSpaceIsNotItsIdleParents) {
  Poll(kServer, {{"rss_anon", 200}});
  NewTask(kServer, 11, CLONE_VM | CLONE_VFORK);
  Add(11, "task_rename { pid: 11 newcomm: 'sleep' }");
  Anon(11, 1);
  Add(11, "sched_process_exec { pid: 11 old_pid: 11 filename: '/bin/sleep' }");
  EXPECT_EQ(Summary(kServer, "end_size >> 20"), "200");
  EXPECT_EQ(Summary(11, "end_size >> 20"), "1");
}

TEST_F(ProcessModelTest, WhatAVforkChildSeemsToHoldIsItsParents) {
  Anon(kServer, 100);
  NewTask(kServer, 11, CLONE_VM | CLONE_VFORK);
  Wait(2);
  Poll(11, {{"rss_anon", 100}, {"smr_pss", 100}, {"smr_pss_anon", 100}});
  Wait(6);
  Add(11, "task_rename { pid: 11 newcomm: 'true' }");
  Anon(11, 1);
  EXPECT_EQ(Total(), "101 101");
}

TEST_F(ProcessModelTest, AVforkChildCountsIfTheTraceCannotTellOfItsExec) {
  NewTask(kServer, 11, CLONE_VM | CLONE_VFORK);
  Wait(1);
  Poll(11, {{"rss_anon", 500}});
  EXPECT_EQ(Total(), "500 500");
}

TEST_F(ProcessModelTest, AKindOfPageThatWasNeverSeenIsUnknown) {
  Poll(kServer, {{"vm_rss", 390}});
  Poll(11, {{"vm_rss", 220}});
  Anon(11, 50);
  EXPECT_EQ(
      Rows(
          "select peak_rss >> 20, peak_size >> 20, peak_anon >> 20, peak_file from process_memory"),
      "390 NULL NULL NULL; 220 50 50 NULL");
}

TEST_F(ProcessModelTest, AKindThatIsFirstSeenLateIsNoGrowth) {
  Anon(kServer, 10);
  Wait(20);
  Rss(kServer, kShmem, 500, kServer);
  EXPECT_EQ(Summary(kServer, "start_size >> 20, end_size >> 20, pattern"), "510 510 steady");
}

TEST_F(ProcessModelTest, CopiesThatNoPollSawAreBoundedByTheFaultsThatNoGrowthExplains) {
  const auto count_faults = [this](int64_t mebibytes) {
    text_ += fmt::format(
        "packet {{ timestamp: {} sys_stats {{ meminfo {{ key: MEMINFO_MEM_FREE value: 1 }} "
        "vmstat {{ key: VMSTAT_PGFAULT value: {} }} }} }}",
        Tick(), mebibytes * 256);
  };
  const auto unseen_copies = [this](const WindowRequest& window = {}) {
    return QueryableTrace::FromText(text_, window).database().memory().summary.unseen_copies.most >>
           20;
  };
  Anon(kServer, 100);
  count_faults(0);
  for (const int child : {11, 12, 13}) Fork(kServer, child, 100);
  Wait(1);
  for (const int child : {11, 12, 13}) Poll(child, {{"rss_anon", 100}, {"smr_pss_anon", 25}});
  Anon(11, 140);
  Wait(1);
  for (const int child : {11, 12, 13}) Exit(child);
  const std::string until_exits = text_;
  EXPECT_EQ(unseen_copies(), 300);
  for (const auto& [faulted, copies] : {std::pair(40, 0), {140, 100}, {900, 300}}) {
    text_ = until_exits;
    count_faults(faulted);
    EXPECT_EQ(unseen_copies(), copies);
    EXPECT_EQ(unseen_copies({.from_time = kSecond / 2}), copies);
    EXPECT_EQ(unseen_copies({.to_time = 3 * kSecond / 2}), copies);
  }
}

TEST_F(ProcessModelTest, CopiesMayBeLetGoOfAtAnExecOrOneAfterAnother) {
  const auto unseen_copies_if = [this, start = text_](int seconds, const auto& let_go) {
    text_ = start;
    Anon(kServer, 100);
    for (const int child : {11, 12, 13}) Fork(kServer, child, 100);
    Wait(seconds);
    for (const int child : {11, 12, 13}) let_go(child);
    return QueryableTrace::FromText(text_).database().memory().summary.unseen_copies.most >> 20;
  };
  const auto exec = [this](int child) { Exec(child, "/bin/true", 100 + child); };
  EXPECT_EQ(unseen_copies_if(0, exec), 0);
  EXPECT_EQ(unseen_copies_if(1, exec), 300);
  EXPECT_EQ(unseen_copies_if(1, [this](int child) { Anon(child, 0); }), 300);
}

TEST_F(ProcessModelTest, OneThatWasBornWhileProcWasReadIsOneProcess) {
  const auto count_after = [this](int pid, int seconds) {
    Describe(pid, "worker");
    Wait(seconds);
    NewTask(kServer, pid, 0);
    ExitThread(pid);
    return Rows(fmt::format("select count(*), count(end_ts) from process where pid = {}", pid));
  };
  EXPECT_EQ(count_after(11, 0), "1 1");
  EXPECT_EQ(count_after(12, 5), "2 1");
}

TEST_F(ProcessModelTest, AChildIsNotOfTheProgramThatItsParentExecutesLater) {
  Exec(kServer, "/bin/server", 100);
  Describe(kServer, "/bin/server");
  NewTask(kServer, 11, 0);
  text_ += fmt::format(
      "packet {{ timestamp: {} process_tree {{ processes {{ pid: 11 cmdline: 'later' "
      "executable: 'later' }} }} }}",
      Tick());
  NewTask(11, 12, 0);
  Exec(11, "/bin/later", 101);
  EXPECT_EQ(Rows("select program from process where pid > 10 order by pid"), "later; server");
}

TEST_F(ProcessModelTest, OneWhoseExitWasLostHasEndedWhenItsIdIsUsedAgain) {
  Anon(kServer, 1);
  NewTask(kServer, 11, 0);
  Poll(11, {{"rss_anon", 50}});
  Wait(1);
  NewTask(kServer, 11, 0);
  EXPECT_EQ(Total(), "50 1");
}

TEST_F(ProcessModelTest, ItsFateIsKilledOnlyInAWindowThatHasTheKill) {
  Anon(kServer, 100);
  Wait(19);
  Anon(kServer, 90);
  Wait(1);
  Add(11, fmt::format("mark_victim {{ pid: {} }}", kServer));
  Wait(2);
  Exit(kServer);
  const auto fate_in = [this](const WindowRequest& window) {
    return QueryableTrace::FromText(text_, window)
        .Rows("select fate, (select count(*) from kill) from process_memory");
  };
  EXPECT_EQ(fate_in({.to_time = 39 * kSecond / 2}), "running 0");
  EXPECT_EQ(fate_in({.to_time = 21 * kSecond}), "killed 1");
  EXPECT_EQ(fate_in({.from_time = 21 * kSecond}), "stopped 0");
}

TEST_F(ProcessModelTest, AStoppedRunIsNoLeakIfLaterOnesLikeItFinish) {
  const auto run = [this](int pid, bool is_stopped) {
    NewTask(kServer, pid, 0);
    Exec(pid, "/bin/cc", pid);
    for (int second = 1; second <= 60; ++second) {
      Anon(pid, 10 + 4 * second);
      Wait(1);
    }
    if (is_stopped) Add(kServer, fmt::format("signal_generate {{ sig: 15 pid: {} }}", pid));
    Exit(pid);
  };
  run(11, true);
  EXPECT_EQ(Summary(11, "pattern"), "leak");
  run(12, false);
  run(13, false);
  EXPECT_EQ(Summary(11, "pattern, rise_dur"), "grew NULL");
}

TEST_F(ProcessModelTest, InheritedMemoryIsNotGrowthAndCountsOnce) {
  Anon(kServer, 200);
  for (int worker = 11; worker <= 18; ++worker) {
    Fork(kServer, worker, 200);
    Anon(worker, 201);
  }
  EXPECT_EQ(Summary(18, "(end_size - start_size) >> 20, peak_share >> 20, peak_rss >> 20"),
            "1 1 201");
  EXPECT_EQ(Total(), "208 208");
}

TEST_F(ProcessModelTest, AnIdleParentsSizeIsLearntFromItsChildren) {
  for (int worker = 11; worker <= 13; ++worker) Fork(kServer, worker, 200);
  EXPECT_EQ(Total(), "200 200");
}

TEST_F(ProcessModelTest, AChildIsChargedWhatItsParentLeaves) {
  Anon(kServer, 200);
  Fork(kServer, 11, 200);
  Fork(kServer, 12, 200);
  Exit(kServer);
  EXPECT_EQ(Total(), "200 200");
  Exit(11);
  Exit(12);
  EXPECT_EQ(Total(), "200 0");
}

TEST_F(ProcessModelTest, WhatAParentAllocatesAnewIsNotShared) {
  Anon(kServer, 200);
  Fork(kServer, 11, 200);
  Anon(kServer, 0);
  Anon(kServer, 200);
  EXPECT_EQ(Total(), "400 400");
}

TEST_F(ProcessModelTest, EachBranchOfAFamilySharesItsOwnPages) {
  Anon(kServer, 100);
  for (const int worker : {11, 12}) {
    Fork(kServer, worker, 100);
    Anon(worker, 150);
    Fork(worker, worker + 10, 150);
  }
  EXPECT_EQ(Total(), "200 200");
}

TEST_F(ProcessModelTest, PssShowsThePagesThatWereCopied) {
  Anon(kServer, 200);
  for (int worker = 11; worker <= 13; ++worker) Fork(kServer, worker, 200);
  Wait(2);
  // All three have written to the same 40 MiB, so each of the four has a copy of that.
  for (int pid = kServer; pid <= 13; ++pid)
    Poll(pid, {{"rss_anon", 200}, {"smr_pss", 80}, {"smr_pss_anon", 80}});
  EXPECT_EQ(Total(), "320 320");
  EXPECT_EQ(Summary(13, "peak_pss >> 20"), "80");
}

TEST_F(ProcessModelTest, ChildrenThatExitAroundAPollAreNotTakenToHaveCopied) {
  Poll(kServer, {{"rss_anon", 60}, {"smr_pss", 60}, {"smr_pss_anon", 60}});
  for (int worker = 11; worker <= 13; ++worker) Fork(kServer, worker, 60);
  Wait(2);
  ExitThread(11);
  // It has its time from before the reading.
  Poll(kServer, {{"rss_anon", 60}, {"smr_pss", 30}, {"smr_pss_anon", 30}});
  ExitThread(12);
  Wait(1);
  for (const int worker : {11, 12}) Add(0, fmt::format("sched_process_free {{ pid: {} }}", worker));
  EXPECT_EQ(Total(), "60 60");
}

TEST_F(ProcessModelTest, AHelperThatHasJustBeenForkedDoesNotHideTheCopies) {
  Anon(kServer, 200);
  Fork(kServer, 11, 200);
  Wait(2);
  Fork(kServer, 12, 200);
  Poll(11, {{"rss_anon", 200}, {"smr_pss", 200}, {"smr_pss_anon", 200}});
  EXPECT_EQ(Total(), "400 400");
}

TEST_F(ProcessModelTest, SharedMemoryIsNotSplitWithChildrenThatAreYetToCome) {
  Rss(kServer, kShmem, 100, kServer);
  Anon(kServer, 100);
  Anon(kServer, 1);
  Fork(kServer, 11, 1);
  Rss(11, kShmem, 100, 11);
  for (const int pid : {kServer, 11}) Poll(pid, {{"smr_pss_shmem", 50}});
  EXPECT_EQ(Total(), "200 101");
}

TEST_F(ProcessModelTest, PssSplitsWhatWasSharedBeforeTheTrace) {
  for (int pid = kServer; pid <= 13; ++pid) Anon(pid, 200);
  for (int pid = kServer; pid <= 13; ++pid) Poll(pid, {{"rss_anon", 200}, {"smr_pss_anon", 50}});
  Anon(13, 210);
  EXPECT_EQ(Total(), "210 210");
}

TEST_F(ProcessModelTest, SharedMemoryCountsOnceWithOrWithoutAPoll) {
  Anon(kServer, 1);
  Rss(kServer, kShmem, 100, kServer);
  Fork(kServer, 11, 1);
  Rss(11, kShmem, 100, 11);
  EXPECT_EQ(Summary(11, "end_size - start_size"), "0");
  EXPECT_EQ(Total(), "101 101");
  for (const int pid : {kServer, 11}) Poll(pid, {{"smr_pss_shmem", 50}});
  EXPECT_EQ(Total(), "101 101");
}

TEST_F(ProcessModelTest, PagesThatWereGivenUpAreNotHeld) {
  Anon(kServer, 10);
  Poll(kServer, {{"smr_lazy_free", 0}});
  Anon(kServer, 100);
  Poll(kServer, {{"smr_lazy_free", 90}});
  EXPECT_EQ(Summary(kServer, "end_size >> 20"), "10");
}

TEST_F(ProcessModelTest, AProcessEndsWithItsLastThread) {
  NewTask(kServer, 11, CLONE_THREAD | CLONE_VM);
  Anon(kServer, 10);
  ExitThread(kServer);
  Rss(11, kAnon, 90, kServer);
  EXPECT_EQ(Summary(kServer, "end_size >> 20, process.end_ts"), "90 NULL");
  ExitThread(11);
  EXPECT_EQ(Summary(kServer, "end_size >> 20, process.end_ts"), fmt::format("90 {}", now_));
}

TEST_F(ProcessModelTest, ATeardownIsNoFallWhicheverSideOfTheExitItIs) {
  for (const int pid : {11, 12}) Anon(pid, 100);
  Exit(11);
  ExitThread(12);
  Rss(12, kAnon, 0, 12, false);
  EXPECT_EQ(Rows("select end_size >> 20, pattern from process_memory"), "100 steady; 100 steady");
}

TEST_F(ProcessModelTest, GrowthThatIsToldBetweenAnExitAndItsTeardownCounts) {
  Anon(kServer, 63);
  ExitThread(kServer);
  Anon(kServer, 64);
  Rss(kServer, kAnon, 0, kServer, false);
  EXPECT_EQ(Rows("select peak_anon >> 20, end_size >> 20 from process_memory"), "64 64");
}

TEST_F(ProcessModelTest, APollAmongEventsMakesNoSwing) {
  const std::string curve = "select cast(value as int) >> 20 from counter";
  Anon(kServer, 48);
  Poll(kServer, {{"rss_anon", 56}});
  Anon(kServer, 50);
  EXPECT_EQ(Rows(curve), "48; 50");
  // Stamped in the silence, and read after it.
  Wait(2);
  Poll(kServer, {{"rss_anon", 60}});
  Anon(kServer, 51);
  EXPECT_EQ(Rows(curve), "48; 50; 50; 51");
  // Reclaimed by a task whose events are filtered out.
  Wait(2);
  Poll(kServer, {{"rss_anon", 20}});
  EXPECT_EQ(Rows(curve), "48; 50; 50; 51; 20");
}

TEST_F(ProcessModelTest, NamesTellProcessesApart) {
  const struct {
    const char* command_line;
    const char* names;
  } cases[] = {
      {"/usr/bin/python3 -X dev /srv/api.py", "python3 api.py|python3 api.py"},
      {"python3.11 -m http.server", "python3.11 http.server|python3.11 http.server"},
      {"java -cp lib org.Main", "java org.Main|java org.Main"},
      {"/bin/sh -c true", "sh|sh -c true"},
      {"/usr/lib/gcc/cc1plus -quiet -I x src/a.cc -o /tmp/1.s", "cc1plus|cc1plus a.cc"},
      {"./worker -v --shard 1", "worker|worker --shard 1"},
      {"/opt/worker -v --shard 2", "worker|worker --shard 2"},
      {"./twin --same", "twin|twin"},
      {"out/twin --same", "twin|twin"},
      {"kworker/0:1", "kworker/0:1|kworker/0:1"},
  };
  int pid = 100;
  for (const auto& each : cases) Describe(pid++, each.command_line);
  const QueryableTrace trace = QueryableTrace::FromText(text_);
  pid = 100;
  for (const auto& each : cases)
    EXPECT_EQ(trace.Rows(fmt::format(
                  "select program || '|' || display_name from process where pid = {}", pid++)),
              each.names);
}

TEST_F(ProcessModelTest, ALaunchThatEndsUnreadHasTheSameName) {
  for (const int pid : {11, 12}) {
    Fork(kServer, pid, 1);
    Exec(pid, "./worker", pid + 100);
  }
  Describe(11, "./worker");
  EXPECT_EQ(Rows("select name, display_name from process where pid > 10"),
            "./worker worker; worker worker");
}

TEST_F(ProcessModelTest, AChildThatWasSeenOnlyBeforeItsExecAndAfterItsEndIsOfItsOwnProgram) {
  const auto describe = [this](const std::string& name, const std::string& command) {
    text_ += fmt::format(
        "packet {{ timestamp: {} process_tree {{ processes {{ pid: 11 {} }} threads {{ tid: 11 "
        "tgid: 11 name: '{}' }} }} }}\n",
        Tick(), command, name);
  };
  describe("bash", "cmdline: 'bash' executable: 'bash' is_fork: true");
  describe("job", "cmdline: 'job' cmdline_is_comm: true");
  EXPECT_EQ(Rows("select program from process where pid = 11"), "job");
}

class PolledPeaks : public ProcessModelTest {
 protected:
  void PollWithMark(int pid, double anon, double mark) {
    Poll(pid, {{"rss_anon", anon}, {"vm_rss", anon}, {"vm_hwm", mark}});
  }
  void ExecUnseen(int pid) {
    Add(pid, fmt::format("sched_process_exec {{ pid: {0} old_pid: {0} filename: 'job' }}", pid));
  }
  std::string PeaksOf(int pid) const {
    return Rows(
        fmt::format("select peak_rss >> 20, peak_own_rss >> 20, peak_anon >> 20 from "
                    "process_memory join process using (upid) where pid = {}",
                    pid));
  }
};

TEST_F(PolledPeaks, TheKernelsMarkCountsOnlyWhenItRisesInTheTrace) {
  PollWithMark(kServer, 10, 500);
  EXPECT_EQ(PeaksOf(kServer), "10 10 10");
  PollWithMark(kServer, 10, 600);
  EXPECT_EQ(PeaksOf(kServer), "600 600 10");
}

TEST_F(PolledPeaks, SizesThatComeJustAfterAnExecAndAnExitAreTheProgramsOwn) {
  PollWithMark(kServer, 10, 500);
  ExecUnseen(kServer);
  ExitThread(kServer);
  PollWithMark(kServer, 20, 80);
  EXPECT_EQ(PeaksOf(kServer), "80 80 20");
}

TEST_F(PolledPeaks, OneThatNoPollSawIsASpike) {
  PollWithMark(kServer, 10, 10);
  PollWithMark(kServer, 10, 600);
  EXPECT_EQ(Rows("select pattern from process_memory"), "spike");
}

TEST_F(PolledPeaks, AChildsOwnHeapIsNotLaidOnAParentThatIsPolledLater) {
  NewTask(1, kServer, 0);
  ExecUnseen(kServer);
  NewTask(kServer, 11, 0);
  PollWithMark(kServer, 20, 20);
  PollWithMark(11, 220, 220);
  EXPECT_EQ(PeaksOf(kServer), "20 20 20");
}

TEST_F(PolledPeaks, AChildsMarkStartsAtWhatItInherited) {
  PollWithMark(kServer, 400, 400);
  NewTask(kServer, 11, 0);
  PollWithMark(11, 0, 430);
  EXPECT_EQ(PeaksOf(11), "430 30 0");
}

class PollsAtForks : public PolledPeaks {
 protected:
  // The server has had that peak, and now forks with 60 MiB.
  void ForkAfterPeak(double mark) {
    text_ = TextProcess(kServer, "server") +
            "packet { tracerd { rss_steps { source: 'polls and exits' } } }\n";
    PollWithMark(kServer, 10, mark);
    Wait(1);
    NewTask(kServer, 11, 0);
    PollWithMark(11, 60, 60);
  }
};

TEST_F(PollsAtForks, OneThatWasReadBeforeTheForkUnsharesNothing) {
  for (const int seconds_to_next : {1, 30}) {
    ForkAfterPeak(10);
    now_ += 80 * kMillisecond;
    Poll(kServer, {{"rss_anon", 26}, {"vm_hwm", 29}, {"smr_pss_anon", 26}});
    Wait(seconds_to_next);
    PollWithMark(kServer, 60, 60);
    EXPECT_EQ(Total(), "60 60") << seconds_to_next;
  }
}

TEST_F(PollsAtForks, NorDoesItWhereAnEarlierPeakHidesItsAge) {
  ForkAfterPeak(500);
  PollWithMark(kServer, 26, 500);
  Wait(1);
  PollWithMark(kServer, 60, 500);
  EXPECT_EQ(Total(), "60 60");
}

TEST_F(PollsAtForks, AParentThatFreesItsPagesAndTakesOthersHasBoth) {
  // Its mark has passed the fork's size, or the poll came too late to be from before it.
  for (const auto& [earlier_mark, seconds] : {std::pair(10, 0), {60, 1}}) {
    ForkAfterPeak(earlier_mark);
    Wait(seconds);
    PollWithMark(kServer, 26, 60);
    Wait(1);
    PollWithMark(kServer, 60, 60);
    EXPECT_EQ(Total(), "94 94") << earlier_mark;
  }
}

TEST_F(PollsAtForks, OneThatNothingContradictsIsBelieved) {
  ForkAfterPeak(500);
  PollWithMark(kServer, 26, 500);
  EXPECT_EQ(Summary(kServer, "end_size >> 20"), "26");
}

}  // namespace
}  // namespace tracerd
