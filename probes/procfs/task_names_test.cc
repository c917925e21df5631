#include "probes/procfs/task_names.h"

#include "test/source_fixture.h"

namespace tracerd {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class TaskNamesTest : public SourceTest {
 protected:
  TaskNamesTest() {
    proc_.Set({.tid = 10, .name = "server", .command_line = "/bin/server --port 80"});
    proc_.Set({.tid = 11, .pid = 10, .name = "pool"});
    settings_.ftrace.emplace();
    settings_.processes = {.thread_names = true};
    names_.emplace(context_, proc_.procfs());
    Start(&*names_);
  }

  void Drain() {
    names_->OnDrained(BootNanos());
    Await(&*names_, &DataSource::Flush);
  }

  void Sweep() {
    // The last sweep must be too old to stand for the present.
    RunFor(&loop_, 110);
    Await(&*names_, &DataSource::DescribePresent);
  }

  std::string TakeThreads() {
    return TakeTrace().Rows(
        "select tid, t.name, pid from thread t join process using (upid) where t.name != 'swapper' "
        "order by 1");
  }

  std::optional<TaskNames> names_;
};

TEST_F(TaskNamesTest, NamesAllTasksBeforeTheStartIsDone) {
  EXPECT_EQ(TakeTrace().Rows("select tid, t.name, cmdline, uid from thread t join process using "
                             "(upid) where pid = 10 order by 1"),
            "10 server /bin/server --port 80 1000; 11 pool /bin/server --port 80 1000");
}

TEST_F(TaskNamesTest, NamesTasksThatHaveEndedFromTheirEventsInAnyOrder) {
  Take();
  const uint64_t now = BootNanos();
  names_->OnRename(now + 2, 20, "ls");
  names_->OnNewTask(now, 11, 20, false, "pool");
  names_->OnNewTask(now + 5, 20, 21, true, "helper");
  Drain();
  EXPECT_EQ(TakeThreads(), "20 ls 20; 21 helper 20");
}

TEST_F(TaskNamesTest, ReadsACommandLineAgainIfExecHadNotSetItYet) {
  proc_.Set({.tid = 20, .name = "worker"});
  // A time to come, so that the exec is recent however slowly the test runs.
  names_->OnRename(BootNanos() + 100 * kNanosPerSecond, 20, "worker");
  Drain();
  proc_.Set({.tid = 20, .name = "worker", .command_line = "./worker"});
  Drain();
  EXPECT_EQ(TakeTrace().Rows("select name from process where pid = 20"), "./worker");
}

TEST_F(TaskNamesTest, TellsTheProgramOfProcessesThatHaveRenamedThemselves) {
  proc_.Set({.tid = 20, .name = "python3", .command_line = "python3 shop.py"});
  for (const int pid : {21, 22})
    proc_.Set({.tid = pid, .parent = 20, .name = "idle", .command_line = "idle"});
  for (const int pid : {20, 21, 22}) {
    const std::string directory = "/proc/" + std::to_string(pid);
    proc_.Link(directory + "/exe", "/usr/bin/python3.11 (deleted)");
    proc_.Write(directory + "/stat",
                pid == 21 ? "0 (a) b) S 1 1 1 0 -1 64" : "0 (a) S 1 1 1 0 -1 0");
  }
  Sweep();
  Drain();
  EXPECT_EQ(TakeTrace().Rows("select program from process where pid >= 20 order by pid"),
            "python3 shop.py; python3 shop.py; python3 idle");
}

TEST_F(TaskNamesTest, ReadsNoCommandLineWhileMemoryHasRunOut) {
  proc_.Write("/proc/meminfo", "MemAvailable:       2048 kB\n");
  proc_.Set({.tid = 20, .name = "worker", .command_line = "./worker --all"});
  names_->OnRename(BootNanos(), 20, "worker");
  Drain();
  EXPECT_EQ(TakeTrace().Rows("select name from process where pid = 20"), "worker");
}

TEST_F(TaskNamesTest, FindsATaskThatNoEventToldOf) {
  Take();
  proc_.Set({.tid = 30, .name = "quiet"});
  Sweep();
  Drain();
  EXPECT_THAT(IdsOf(RecordKind::kState, Take()), ElementsAre(30));
}

TEST_F(TaskNamesTest, ForgetsTheDeadOnlyAfterTheirLastEventsAreDrained) {
  proc_.End(10);
  proc_.End(11);
  Sweep();
  EXPECT_THAT(IdsOf(RecordKind::kForget, Take()), IsEmpty());
  Drain();
  EXPECT_THAT(IdsOf(RecordKind::kForget, Take()), ElementsAre(10, 11));
}

TEST_F(TaskNamesTest, AnExitEndsANameWithoutASweepOnceTheTaskHasLeftProc) {
  names_->OnExit(BootNanos(), 11);
  Drain();
  Drain();
  EXPECT_TRUE(names_->Identify(11));
  proc_.End(11);
  Drain();
  Drain();
  EXPECT_FALSE(names_->Identify(11));
  EXPECT_EQ(TakeTrace().Rows("select tid from thread where end_ts is not null"), "11");
}

TEST_F(TaskNamesTest, ATaskThatProcHidesIsNotSaidToHaveEnded) {
  names_->OnNewTask(BootNanos(), 10, 20, false, "hidden");
  Drain();
  Sweep();
  Drain();
  EXPECT_FALSE(names_->IsKnown(20));
  EXPECT_EQ(TakeTrace().Rows("select name, end_ts is null from process where pid = 20"),
            "hidden 1");
}

TEST_F(TaskNamesTest, AHiddenProcessLivesOnWhenAThreadCallsExec) {
  const uint64_t now = BootNanos();
  names_->OnNewTask(now - 3, 10, 20, false, "hidden");
  // The main thread exits, and the other takes its ID.
  names_->OnExit(now - 2, 20);
  names_->OnRename(now - 1, 20, "next");
  Drain();
  Drain();
  EXPECT_EQ(TakeTrace().Rows("select name, end_ts is null from process where pid = 20"), "next 1");
}

TEST_F(TaskNamesTest, KeepsTheDeadWhileAnotherSourcesEventsWait) {
  names_->KeepDeadSince(BootNanos());
  proc_.End(11);
  Sweep();
  Drain();
  EXPECT_TRUE(names_->Identify(11));
  names_->KeepDeadSince(BootNanos());
  Drain();
  EXPECT_FALSE(names_->Identify(11));
}

TEST_F(TaskNamesTest, KeepsTheNameOfANewTaskWithADeadOnesId) {
  proc_.End(10);
  Sweep();
  names_->OnNewTask(BootNanos(), 11, 10, false, "heir");
  Drain();
  Drain();
  EXPECT_THAT(IdsOf(RecordKind::kForget, Take()), IsEmpty());
}

TEST_F(TaskNamesTest, ACommandLineThatCannotBeReadDoesNotHoldUpTheDrain) {
  Take();
  proc_.Set({.tid = 40, .name = "stuck"});
  proc_.Block("/proc/40/cmdline");
  names_->OnNewTask(BootNanos(), 10, 40, false, "stuck");
  names_->OnDrained(BootNanos());
  RunFor(&loop_, 30);
  EXPECT_THAT(Take(), IsEmpty());
  proc_.Unblock("/proc/40/cmdline");
  Drain();
  EXPECT_THAT(IdsOf(RecordKind::kState, Take()), testing::Contains(40));
}

}  // namespace
}  // namespace tracerd
