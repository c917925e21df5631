#include "probes/procfs/process_poller.h"

#include <unistd.h>

#include "probes/procfs/task_names.h"
#include "test/source_fixture.h"

namespace tracerd {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class ProcessPollerTest : public SourceTest {
 protected:
  ProcessPollerTest() {
    proc_.Set({.tid = 2, .name = "kthreadd"});
    proc_.Set({.tid = 10, .name = "idle", .command_line = "idle", .anon_kb = 300});
    proc_.Set({.tid = 20, .name = "busy", .command_line = "busy", .anon_kb = 100});
    settings_.processes = {.poll_period_ms = 1'000'000, .cache_ttl_ms = 1'000'000};
    MakePoller();
    Start(poller_.get());
  }

  void MakePoller() {
    poller_.reset();
    names_.emplace(context_, proc_.procfs());
    poller_ = MakeProcessPoller(context_, proc_.procfs(), nullptr, &*names_);
  }

  void Poll() {
    Await(poller_.get(), &DataSource::DescribePresent);
    Await(&*names_, &DataSource::Flush);
  }

  std::string TakeSizes() {
    return TakeTrace().Rows(
        "select pid, c.name, cast(value / 1024 as int) from counters c join process on upid = ref "
        "where c.name like 'mem.rss.%' order by 1, 2");
  }

  std::optional<TaskNames> names_;
  std::unique_ptr<DataSource> poller_;
};

TEST_F(ProcessPollerTest, WritesAllSizesOfEachProcessThatHasChanged) {
  Poll();
  EXPECT_EQ(TakeSizes(),
            "10 mem.rss.anon 300; 10 mem.rss.file 8; 20 mem.rss.anon 100; 20 mem.rss.file 8");
  proc_.Set({.tid = 20, .name = "busy", .anon_kb = 150});
  Poll();
  EXPECT_EQ(TakeSizes(), "20 mem.rss.anon 150; 20 mem.rss.file 8");
}

TEST_F(ProcessPollerTest, OnAKernelWithoutRssAnonStatmGivesTheSizes) {
  proc_.End(10);
  proc_.Write("/proc/20/status", "Name:\tbusy\nVmRSS:\t400 kB\n");
  proc_.Write("/proc/20/statm", "900 100 30 1 0 200 0\n");
  Poll();
  const int page_kb = getpagesize() / 1024;
  EXPECT_EQ(TakeSizes(),
            fmt::format("20 mem.rss.anon {}; 20 mem.rss.file {}", 70 * page_kb, 30 * page_kb));
}

TEST_F(ProcessPollerTest, KeepsABaselineOfEachProcessWhileItHolds) {
  Poll();
  EXPECT_THAT(IdsOf(RecordKind::kBaseline, Take()), ElementsAre(10, 20));
  Poll();
  EXPECT_THAT(Take(), IsEmpty());

  const uint64_t changed_at = BootNanos();
  proc_.End(10);
  proc_.Set({.tid = 20, .name = "busy", .anon_kb = 150});
  Poll();
  const std::vector<Written> records = Take();
  EXPECT_THAT(IdsOf(RecordKind::kBaseline, records), ElementsAre(20));
  // The last is the name.
  ASSERT_THAT(IdsOf(RecordKind::kForget, records), ElementsAre(20, 10, 10));
  EXPECT_LT(records[0].header.last_time, changed_at);
}

TEST_F(ProcessPollerTest, AChangeIsNotLostToAStalledService) {
  Poll();
  Stall();
  proc_.Set({.tid = 20, .name = "busy", .anon_kb = 150});
  Poll();
  Recover();
  Poll();
  EXPECT_EQ(TakeSizes(), "20 mem.rss.anon 150; 20 mem.rss.file 8");
}

TEST_F(ProcessPollerTest, WithoutEventsEachProcessHasItsLastNameAndItsEnd) {
  Poll();
  proc_.Set({.tid = 20, .name = "ls", .command_line = "/bin/ls", .anon_kb = 100});
  proc_.End(10);
  Poll();
  proc_.Set({.tid = 10, .name = "heir", .anon_kb = 1});
  Poll();
  EXPECT_EQ(TakeTrace().Rows("select pid, name, end_ts is not null from process where pid >= 10 "
                             "order by pid, upid"),
            "10 idle 1; 10 heir 0; 20 /bin/ls 0");
}

TEST_F(ProcessPollerTest, ANameThatOnlyAPollHasSeenIsNotEscaped) {
  // Without a Tgid, it is as if it had ended before it was looked up.
  proc_.Write("/proc/20/status", "Name:\tnew\\nline\\\\n\nVmRSS:\t400 kB\nRssAnon:\t400 kB\n");
  Poll();
  EXPECT_EQ(names_->Identify(20).value_or(TaskIdentity()).name, "new\nline\\n");
}

TEST_F(ProcessPollerTest, SizesInABufferOfTheirOwnHaveTheirNamesThere) {
  settings_.processes->buffer = 1;
  MakePoller();
  Start(&*names_);
  Poll();
  std::vector<Written> records = Take();
  std::erase_if(records, [](const Written& record) { return record.header.buffer != 1; });
  EXPECT_THAT(IdsOf(RecordKind::kState, records), ElementsAre(10, 20));
}

TEST_F(ProcessPollerTest, EachProcessIsStampedAfterItWasRead) {
  proc_.Block("/proc/20/oom_score_adj");
  bool is_done = false;
  poller_->DescribePresent([&] { is_done = true; });
  RunFor(&loop_, 30);
  const uint64_t still_unread_at = BootNanos();
  proc_.Unblock("/proc/20/oom_score_adj");
  RunUntil(&loop_, [&] { return is_done; });
  EXPECT_GT(TakeTrace().Number("select ts from counters join process on upid = ref where pid = 20 "
                               "order by ts desc limit 1"),
            still_unread_at);
}

TEST_F(ProcessPollerTest, ReadsAProcessThroughAThreadIfItsMainThreadHasExited) {
  proc_.Set({.tid = 21, .pid = 20, .name = "busy", .anon_kb = 700});
  proc_.Write("/proc/20/status", "Name:\tbusy\nThreads:\t2\n");
  proc_.Write("/proc/21/smaps_rollup", "Pss: 400 kB\nLazyFree: 100 kB\n");
  settings_.processes->smaps_rollup = true;
  MakePoller();
  Poll();
  EXPECT_EQ(TakeTrace().Rows("select peak_anon >> 10, peak_pss >> 10, end_size >> 10 from "
                             "process_memory join process using (upid) where pid = 20"),
            "700 400 600");
}

TEST_F(ProcessPollerTest, ReadsPssAgainAfterPagesWereCopied) {
  settings_.processes->smaps_rollup = true;
  MakePoller();
  for (const int copied_kb : {10, 80}) {
    proc_.Write("/proc/20/stat", fmt::format("20 (busy) S 1 1 1 0 -1 0 {} 0", copied_kb));
    proc_.Write("/proc/20/smaps_rollup", fmt::format("Pss: {} kB\n", copied_kb));
    Poll();
  }
  EXPECT_EQ(TakeTrace().Rows(
                "select cast(value / 1024 as int) from counters where name = 'mem.smaps.pss'"),
            "10; 80");
}

TEST_F(ProcessPollerTest, LeftOnItWalksAHeapThatMovesALittleOnlyOnceThatIsShared) {
  settings_.memory = {.samples_only_while_rising = true};
  settings_.processes->smaps_rollup = true;
  MakePoller();
  const auto poll = [&](int anon_kb, int share_kb) {
    proc_.Set({.tid = 20, .name = "busy", .anon_kb = anon_kb});
    proc_.Write("/proc/20/smaps_rollup", fmt::format("Pss_Anon: {} kB\n", share_kb));
    Poll();
  };
  poll(4000, 4000);
  poll(6000, 6000);
  proc_.Set({.tid = 30, .parent = 20, .name = "child", .anon_kb = 6000});
  proc_.Write("/proc/30/smaps_rollup", "Pss_Anon: 3000 kB\n");
  poll(6000, 3000);
  poll(6000, 3000);
  EXPECT_EQ(TakeTrace().Rows("select cast(value / 1024 as int) from counters join process on upid "
                             "= ref where pid = 20 and counters.name = 'mem.smaps.pss.anon'"),
            "4000; 3000");
}

TEST_F(ProcessPollerTest, LeftOnItReadsNoMoreOfAProcessThanItsStatUntilThatChanges) {
  settings_.memory = {.samples_only_while_rising = true};
  settings_.processes->smaps_rollup = true;
  settings_.processes->poll_period_ms = 20;
  const auto set_pages = [&](int pages) {
    proc_.Write(
        "/proc/20/stat",
        fmt::format("20 (a) b) S 1 1 1 0 -1 0 7 0 0 0 0 0 0 0 20 0 1 0 5 9000 {} 0", pages));
  };
  set_pages(27);
  MakePoller();
  Poll();
  Take();
  Start(poller_.get());
  proc_.Set({.tid = 20, .name = "busy", .anon_kb = 150});
  RunFor(&loop_, 100);
  EXPECT_THAT(IdsOf(RecordKind::kBaseline, Take()), IsEmpty());
  set_pages(40);
  RunUntil(&loop_, [&] { return !IdsOf(RecordKind::kBaseline, Take()).empty(); });
}

TEST_F(ProcessPollerTest, WalksNoPageTablesWhileTheMachineIsOutOfMemory) {
  settings_.processes->smaps_rollup = true;
  MakePoller();
  for (const int available_mb : {2, 64}) {
    proc_.Write("/proc/meminfo", fmt::format("MemAvailable: {} kB\n", available_mb * 1024));
    proc_.Write("/proc/20/smaps_rollup", fmt::format("Pss: {} kB\n", available_mb));
    Poll();
  }
  EXPECT_EQ(TakeTrace().Rows(
                "select cast(value / 1024 as int) from counters where name = 'mem.smaps.pss'"),
            "64");
}

TEST_F(ProcessPollerTest, AProcessThatCannotBeReadDoesNotHoldUpTheLoop) {
  proc_.Block("/proc/10/oom_score_adj");
  bool is_done = false;
  poller_->DescribePresent([&] { is_done = true; });
  RunFor(&loop_, 30);
  EXPECT_FALSE(is_done);
  proc_.Unblock("/proc/10/oom_score_adj");
  RunUntil(&loop_, [&] { return is_done; });
}

}  // namespace
}  // namespace tracerd
