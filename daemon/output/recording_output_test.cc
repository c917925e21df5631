// What each file and snapshot of a recording holds, as a reader sees it.

#include "daemon/output/recording_output.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

#include "base/files.h"
#include "protos/field_numbers.h"
#include "test/or_throw.h"
#include "test/proto_view.h"
#include "test/queryable_trace.h"
#include "test/run_loop.h"

namespace tracerd {
namespace {

constexpr uint64_t kMebibyte = 1 << 20;
constexpr OutputSettings kDirect{.streams = true, .rotation_period_ms = 1};
constexpr OutputSettings kLongPeriod{
    .streams = true, .write_period_ms = 11'000, .rotation_period_ms = 1};

class RecordingOutputTest : public testing::Test {
 protected:
  void Begin(const OutputSettings& output, BufferSettings buffer = {kMebibyte},
             bool allows_snapshots = true) {
    files_.clear();
    settings_ = {.buffers = {buffer}, .output = output};
    const RecordingOutput::Hooks hooks{
        .open_file = [this] { return Open(&files_.emplace_back()); },
        .catch_up = [this](Callback then) { caught_up_ = std::move(then); }};
    caught_up_ = nullptr;
    output_.emplace(&loop_, settings_, "", allows_snapshots, hooks);
    output_->Begin({});
    Send({.kind = RecordKind::kState},
         TextRelease("6.1") + "packet { timestamp: 1 service_event { tracing_started: true } }");
  }

  void Send(RecordHeader header, const std::string& text = "") {
    const std::string packet = EncodeTrace(text);
    header.size = packet.size();
    output_->Accept({header, packet});
    output_->EndBatch();
  }

  void Event(uint64_t time, int cpu = 0) {
    Send({.events = 1, .first_time = time, .last_time = time},
         TextEvent(time, 0, "cpu_idle { state: 1 }", cpu));
  }
  void Events(uint64_t first_time, uint64_t end_time) {
    for (uint64_t time = first_time; time < end_time; ++time) Event(time);
  }
  void Name(uint64_t time, int pid, const std::string& name) {
    Send({.kind = RecordKind::kState, .key = {StateTopic::kTaskName, pid}, .first_time = time},
         fmt::format(
             "packet {{ timestamp: {} process_tree {{ processes {{ pid: {} cmdline: '{}' }} }} }}",
             time, pid, name));
  }
  void ForgetName(int pid) {
    Send({.kind = RecordKind::kForget, .key = {StateTopic::kTaskName, pid}});
  }
  void Size(uint64_t time, int pid, int kb) {
    const std::string stats =
        fmt::format("process_stats {{ processes {{ pid: {} rss_anon_kb: {} }} }}", pid, kb);
    Send({.kind = RecordKind::kBaseline,
          .key = {StateTopic::kProcessSizes, pid},
          .first_time = time},
         "packet { " + stats + " }");
    Send({.first_time = time, .last_time = time},
         fmt::format("packet {{ timestamp: {} {} }}", time, stats));
  }
  void ForgetSize(int pid, uint64_t held_until) {
    Send({.kind = RecordKind::kForget,
          .key = {StateTopic::kProcessSizes, pid},
          .last_time = held_until});
  }
  void Lose(uint64_t events) {
    output_->CountLoss(fields::Loss::Cause::kKernelOverrun, 1, {.events = events});
  }

  void RotateAt(uint64_t time) {
    RunUntil(&loop_, [&] { return caught_up_ != nullptr; });
    Send({.kind = RecordKind::kTime, .last_time = time});
    std::exchange(caught_up_, nullptr)();
  }
  void EndAt(uint64_t time) {
    Send({.kind = RecordKind::kTime, .last_time = time});
    output_->End();
  }

  std::shared_ptr<TraceWriter> Open(UniqueFd* file) {
    file->Reset(memfd_create("trace", 0));
    auto writer = std::make_shared<TraceWriter>(&loop_, settings_.output, [](const Status&) {});
    writer->Attach(UniqueFd(dup(file->get())));
    return writer;
  }
  static std::string Bytes(const UniqueFd& file) {
    return OrThrow(ReadFile(fmt::format("/proc/self/fd/{}", file.get())));
  }
  QueryableTrace File(size_t index) const {
    return QueryableTrace::FromBytes(Bytes(files_.at(index)));
  }
  QueryableTrace Snapshot() {
    UniqueFd file;
    output_->Snapshot(Open(&file).get());
    return QueryableTrace::FromBytes(Bytes(file));
  }

  static std::string Names(const QueryableTrace& trace) {
    return trace.Rows("select name from process where pid != 0 and name is not null order by pid");
  }
  static std::string Sizes(const QueryableTrace& trace) {
    return trace.Rows(
        "select ts, pid, cast(value / 1024 as int) from counters join process on upid = ref "
        "where ref_type = 'upid' order by ts");
  }
  static std::string Bounds(const QueryableTrace& trace) {
    return trace.Rows("select * from trace_bounds");
  }
  static int64_t Events(const QueryableTrace& trace) {
    return trace.Number("select count(*) from ftrace_event");
  }
  static int64_t Lost(const QueryableTrace& trace) {
    return trace.Number("select total(value) from stats where name like 'lost_events%'");
  }

  EventLoop loop_;
  RecordingSettings settings_;
  std::deque<UniqueFd> files_;
  Callback caught_up_;
  std::optional<RecordingOutput> output_;
};

TEST_F(RecordingOutputTest, ASnapshotAfterTheBuffersWereWrittenStillHasEverything) {
  Begin(kLongPeriod);
  Name(10, 7, "cache");
  Events(100, 110);
  RotateAt(200);
  Event(210);
  const QueryableTrace snapshot = Snapshot();
  EXPECT_EQ(Names(snapshot), "cache");
  EXPECT_EQ(snapshot.model().FindMetadata("system_release"), "6.1");
  EXPECT_EQ(Events(snapshot), 11);
}

TEST_F(RecordingOutputTest, EachFileHasTheNamesAndSizesOfItsOwnTime) {
  for (const OutputSettings& output : {kDirect, kLongPeriod}) {
    for (const bool allows_snapshots : {false, true}) {
      Begin(output, {kMebibyte}, allows_snapshots);
      Name(10, 7, "cache");
      Size(20, 7, 300);
      Name(30, 8, "brief");
      Size(40, 8, 5);
      ForgetSize(8, 50);
      ForgetName(8);
      RotateAt(100);
      RotateAt(200);
      Event(250);
      EndAt(300);
      EXPECT_EQ(Names(File(0)), "cache; brief");
      EXPECT_EQ(Sizes(File(0)), "20 7 300; 40 8 5");
      EXPECT_EQ(Names(File(2)), "cache");
      EXPECT_EQ(Sizes(File(2)), "200 7 300");
      EXPECT_EQ(Bounds(File(0)) + ", " + Bounds(File(1)) + ", " + Bounds(File(2)),
                "1 100, 100 200, 200 300");
    }
  }
}

TEST_F(RecordingOutputTest, AWrappedRingHasTheSizesThatHeldAtItsStart) {
  Begin({}, {16 << 10});
  Size(10, 7, 300);
  Size(10, 8, 40);
  Size(10, 9, 50);
  Events(1000, 2000);
  // The first changed after the ring's start. Nobody knows when the second did.
  ForgetSize(8, 1990);
  ForgetSize(9, 20);
  const QueryableTrace snapshot = Snapshot();
  const int64_t start = snapshot.model().start_ts;
  EXPECT_EQ(start, snapshot.Number("select min(ts) - 1 from ftrace_event"));
  EXPECT_EQ(Sizes(snapshot), fmt::format("{0} 7 300; {0} 8 40", start));
  EXPECT_EQ(Events(snapshot) + Lost(snapshot), 1000);
}

TEST_F(RecordingOutputTest, AWrappedRingStartsWhereEveryCpuIsComplete) {
  Begin({}, {16 << 10});
  Name(10, 7, "cache");
  Event(1950, 1);
  Events(1000, 2000);
  EndAt(2000);
  EXPECT_EQ(Bounds(File(0)), "1950 2000");
  EXPECT_EQ(File(0).Number("select value from stats where name = 'events_outside_bounds'"),
            Events(File(0)) - 50);
}

TEST_F(RecordingOutputTest, NamesThatComeWithoutEndPushOutTheDataThatNeedsThem) {
  Begin({}, {16 << 10});
  Event(5);
  for (int pid = 10; pid < 2000; ++pid) {
    Name(pid, pid, "brief");
    ForgetName(pid);
  }
  EndAt(3000);
  EXPECT_LT(Bytes(files_[0]).size(), 16 << 10);
  EXPECT_EQ(Lost(File(0)), 1);
}

TEST_F(RecordingOutputTest, AFullDiscardingBufferEndsThereAndKeepsNoLaterNames) {
  Begin({}, {.size = 16 << 10, .discards_when_full = true});
  Events(1000, 2000);
  Name(1001, 7, "early");
  for (int pid = 10; pid < 2000; ++pid) Name(3000, pid, "later");
  EndAt(4000);
  EXPECT_EQ(Names(File(0)), "early");
  EXPECT_EQ(output_->events(), Events(File(0)));
  EXPECT_EQ(Bounds(File(0)), fmt::format("1 {}", 1000 + Events(File(0))));
  EXPECT_EQ(Events(File(0)) + Lost(File(0)), 1000);
}

TEST_F(RecordingOutputTest, ADiscardingBufferGoesOnOnceItIsWritten) {
  Begin(kLongPeriod, {.size = 16 << 10, .discards_when_full = true});
  Events(1000, 2000);
  Name(2100, 7, "late");
  RotateAt(2200);
  Events(2300, 2350);
  EndAt(2400);
  EXPECT_EQ(Names(File(0)) + ", " + Names(File(1)), ", late");
  EXPECT_EQ(Events(File(1)), 50);
  EXPECT_EQ(File(1).Troubles(), "");
}

TEST_F(RecordingOutputTest, EachLossIsReportedByOneFileAndOnceWhenFilesAreJoined) {
  Begin(kDirect);
  Lose(45'006);
  RotateAt(100);
  RotateAt(200);
  Lose(4);
  EndAt(300);
  EXPECT_THAT((std::vector{Lost(File(0)), Lost(File(1)), Lost(File(2))}),
              testing::ElementsAre(45'006, 0, 4));
  EXPECT_EQ(File(1).Troubles(), "");
  const QueryableTrace joined =
      QueryableTrace::FromBytes(Bytes(files_[2]) + Bytes(files_[0]) + Bytes(files_[1]));
  EXPECT_EQ(Lost(joined), 45'010);
  EXPECT_EQ(Bounds(joined), "1 300");
}

TEST_F(RecordingOutputTest, FilesCutBySizeStayWithinItAndOpenAlone) {
  for (const uint32_t write_period_ms : {1000, 11'000}) {
    Begin({.streams = true, .write_period_ms = write_period_ms, .rotation_size = 8 << 10});
    Name(10, 7, "cache");
    Events(1000, 3000);
    EndAt(3000);
    ASSERT_GE(files_.size(), 4);
    int64_t events = 0;
    for (size_t i = 0; i < files_.size(); ++i) {
      const QueryableTrace file = File(i);
      EXPECT_LE(Bytes(files_[i]).size(), 8 << 10);
      EXPECT_EQ(Names(file), "cache");
      EXPECT_EQ(file.model().start_ts, i == 0 ? 1 : 999 + events);
      events += Events(file);
    }
    EXPECT_EQ(events, 2000);
  }
}

TEST_F(RecordingOutputTest, ANearlyFullFileEndsWhenTheProbesHaveCaughtUp) {
  Begin({.streams = true, .rotation_size = 64 << 10});
  uint64_t time = 1000;
  while (caught_up_ == nullptr && files_.size() == 1) Event(time++);
  Name(1500, 7, "looked-up-late");
  RotateAt(time);
  ASSERT_EQ(files_.size(), 2);
  EXPECT_EQ(Names(File(0)), "looked-up-late");
}

TEST_F(RecordingOutputTest, AFileAtItsLimitEndsThereAndItsSnapshotLosesNothing) {
  Begin({.streams = true, .max_file_size = 4 << 10});
  Events(1000, 2000);
  EXPECT_EQ(Snapshot().Troubles(), "");
  EndAt(2000);
  EXPECT_EQ(Bounds(File(0)), fmt::format("1 {}", 1000 + Events(File(0))));
  EXPECT_EQ(Events(File(0)) + Lost(File(0)), 1000);
}

}  // namespace
}  // namespace tracerd
