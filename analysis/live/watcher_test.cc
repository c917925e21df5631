#include "analysis/live/watcher.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "analysis/history/history_reader.h"
#include "base/files.h"
#include "test/made_machine.h"
#include "test/memory_packets.h"
#include "test/proto_view.h"
#include "test/queryable_trace.h"
#include "test/series_packets.h"

namespace tracerd {
namespace {

using history::Figure;
using history::Topic;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr int64_t kClockOffset = MadeRecording::kFirstBoot * kSecond;

ClockReadings At(double seconds) { return {TextTime(seconds), TextTime(seconds) + kClockOffset}; }

class WatcherTest : public testing::TestWithParam<uint32_t> {
 protected:
  // In pieces that cut through packets.
  void Send(std::string_view bytes, double seconds) {
    constexpr size_t kPieceSize = 37;
    for (size_t at = 0; at < bytes.size(); at += kPieceSize)
      watcher_.Take(bytes.substr(at, kPieceSize), At(seconds));
  }

  void SendText(const std::string& text, double seconds) { Send(EncodeTrace(text), seconds); }

  // A machine on which `app` has that many MiB, in a cgroup.
  static std::string Poll(double seconds, int64_t size, const std::string& of_cgroup = "") {
    return TextEvent(
               TextTime(seconds), 7,
               fmt::format("rss_stat {{ member: 1 size: {} mm_id: 7 curr: 1 }}", size << 20)) +
           TextMeminfo(
               seconds,
               {{"MEM_FREE", 900 - size}, {"MEM_AVAILABLE", 900 - size}, {"ANON_PAGES", size}}) +
           TextCgroup(seconds, "/app.service", size, 800, of_cgroup);
  }

  static std::string Head(double from) {
    return MadeRecording{.host = "made", .start = 1}.Head(from) + TextProcess(7, "app") +
           TextMember(7, "/app.service");
  }

  int64_t LastValue(const history::SeriesKey& key) const {
    return moments_.back().readings.at(key).value;
  }

  const std::unique_ptr<history::HistoryFile> file_ = OrThrow(history::HistoryFile::MakeInMemory());
  std::vector<history::Moment> moments_;
  std::vector<history::Incident> news_;
  Watcher watcher_{file_.get(),
                   history::kDefaultMaxSize,
                   {[this](const history::Moment& moment) { moments_.push_back(moment); },
                    [this](const history::Incident& incident) { news_.push_back(incident); },
                    [](const Status& failure) { ADD_FAILURE() << failure.message(); }}};
};

TEST_P(WatcherTest, EachKillIsToldOnceAndInTimeWhereverTheFilesAreCut) {
  const MadeMachine machine(GetParam());
  const int file_length = 7 + static_cast<int>(GetParam()) * 4;
  const auto list_told = [&] {
    std::vector<int> pids;
    for (const history::Incident& kill :
         OrThrow(history::HistoryReader(file_.get()).ReadIncidents(0, history::kLatest))) {
      for (const history::Victim& victim : kill.victims)
        pids.push_back(static_cast<int>(victim.pid));
    }
    return pids;
  };
  size_t sent = 0;
  for (int second = 1; second <= 60; ++second) {
    const double now = MadeMachine::kStart + second;
    const double from = now - 1 - (second - 1) % file_length;
    const bool ends_file = second % file_length == 0 || second == 60;
    std::string file = machine.File(from, now);
    if (!ends_file) file.resize(file.size() - EncodeTrace(MadeRecording::Tail(now)).size());
    Send(std::string_view(file).substr(sent), now);
    sent = ends_file ? 0 : file.size();
    if (second % 5 != 0) continue;
    watcher_.Tick(At(now));
    EXPECT_THAT(list_told(), testing::IsSupersetOf(machine.TruthAt(now - 3.25).victims));
    ASSERT_EQ(moments_.size(), second / 5);
    const auto anon_at = [&](double time) { return machine.TruthAt(time).anon << 20; };
    EXPECT_THAT(LastValue({Topic::kCategory, "anon"}),
                testing::AnyOf(anon_at(now - 3), anon_at(now - 3.25), anon_at(now - 4)));
  }
  watcher_.Finish(At(MadeMachine::kEnd));
  EXPECT_THAT(list_told(), testing::UnorderedElementsAreArray(machine.truths.back().victims));
  ASSERT_FALSE(news_.empty());
  EXPECT_THAT(news_.front().text,
              testing::ContainsRegex("killed job. .pid .* at 2026-12-27 00:0.:.. UTC"));
}

INSTANTIATE_TEST_SUITE_P(Seeds, WatcherTest, testing::Range(1U, 5U));

TEST_F(WatcherTest, ALeakAcrossManyFilesIsNewsOnceAndEndsWithItsProcess) {
  for (int second = 5; second <= 900; second += 5) {
    if (second % 120 == 5)
      SendText(
          (second > 5 ? MadeRecording::Tail(second - 4) : "") + Head(second > 5 ? second - 4 : 0),
          second - 4);
    SendText(Poll(second - 3.5, second < 880 ? 50 + second / 4 : 50), second - 3.5);
    watcher_.Tick(At(second));
    if (second == 870) {
      ASSERT_EQ(watcher_.ListLeaks().size(), 1);
      EXPECT_NEAR(watcher_.ListLeaks()[0].BytesIn(kMinute), 15 * kMebibyte, kMebibyte);
    }
  }
  EXPECT_TRUE(watcher_.ListLeaks().empty());
  ASSERT_EQ(news_.size(), 1);
  EXPECT_THAT(news_[0].text, HasSubstr("app (heap), in /app.service, looks like a leak"));
  EXPECT_THAT(news_[0].text, HasSubstr("At that pace, /app.service is at its limit in 4"));
}

// The node is short from 16 s on, runc signals at 28 s, and the container ends at 31 s.
class EvictionAcrossFiles : public WatcherTest {};

TEST_P(EvictionAcrossFiles, IsToldOnce) {
  const std::string container =
      "/kubepods/pod0a1b2c3d-1111-2222-3333-444455556666/" + std::string(64, 'a');
  const auto head = [&](double from) {
    return Head(from) + TextProcess(4, "/usr/sbin/runc") + TextProcess(5, "web") +
           TextMember(5, container);
  };
  SendText(head(0), 1);
  for (uint32_t second = 1; second <= 60; ++second) {
    if (second == GetParam()) SendText(MadeRecording::Tail(second) + head(second), second);
    const int64_t size = second < 16 ? 100 : 350;
    std::string text = Poll(second, 10) +
                       TextCgroup(second, "/kubepods", size, 400, "inactive_file: 0") +
                       TextCgroup(second, container, size, 0, "inactive_file: 0");
    if (second == 28) text += TextEvent(TextTime(28.5), 4, "signal_generate { sig: 15 pid: 5 }");
    if (second == 31) text += TextEvent(TextTime(31.5), 5, "sched_process_exit { pid: 5 }");
    SendText(text, second + 0.5);
    if (second % 5 == 0) watcher_.Tick(At(second + 0.5));
  }
  ASSERT_EQ(news_.size(), 1);
  EXPECT_EQ(news_[0].headline, "A pod was probably evicted");
}

INSTANTIATE_TEST_SUITE_P(SecondOfTheCut, EvictionAcrossFiles, testing::Values(20, 30, 50));

TEST(LiveRecording, WhatHasComeSoFarIsAWholeTraceOfBoundedSize) {
  LiveRecording recording([](TraceModel*) {});
  const std::string padding = TextProcess(9, std::string(500'000, 'x'));
  for (int second = 1; second < 40; ++second) {
    const std::string end = second > 1 ? MadeRecording::Tail(second) : "";
    const std::string head =
        MadeRecording{.host = "made", .start = 1}.Head(second > 1 ? second : 0);
    recording.Take(EncodeTrace(end + head + TextMeminfo(second, {{"MEM_FREE", 900}}) + padding),
                   TextTime(second));
    recording.Measure(TextTime(second));
  }
  const std::unique_ptr<TraceModel> trace = OrThrow(recording.LoadRecent());
  EXPECT_THAT(trace->stats.Describe(Stats::Severity::kDataLoss), testing::IsEmpty());
  EXPECT_GT(trace->start_ts, TextTime(30));
  EXPECT_LT(trace->start_ts, TextTime(35));
}

TEST_F(WatcherTest, StallsAreRatesAndLossesAreCounted) {
  const auto pressure = [](double seconds, int64_t total_ms) {
    return fmt::format(
        "packet {{ timestamp: {} sys_stats {{ psi {{ resource: PSI_RESOURCE_MEMORY_SOME total_ns: "
        "{} }} }} }}",
        TextTime(seconds), total_ms * 1'000'000);
  };
  SendText(Head(0) + Poll(1, 10, "some_stall_us: 90000000") + pressure(1, 70'000), 1);
  watcher_.Tick(At(5));
  EXPECT_FALSE(moments_.back().readings.contains({.figure = Figure::kSomeStall}));
  SendText(Poll(6, 10, "some_stall_us: 92000000") + pressure(6, 70'500) +
               "packet { tracerd { loss { events: 12 } } }",
           6);
  watcher_.Tick(At(10));
  EXPECT_EQ(LastValue({.figure = Figure::kSomeStall}), 100);
  EXPECT_EQ(LastValue({Topic::kCgroup, "app.service", "/app.service", Figure::kSomeStall}), 400);
  EXPECT_EQ(LastValue({.figure = Figure::kLostEvents}), 12);
}

TEST_F(WatcherTest, ASilentRecorderLeavesAGapAndNotOldFigures) {
  SendText(Head(0) + Poll(1, 10), 1);
  for (int second = 5; second <= 60; second += 5) watcher_.Tick(At(second));
  SendText(Poll(61, 20), 61);
  watcher_.Tick(At(65));
  const history::Coverage coverage = OrThrow(history::HistoryReader(file_.get()).ReadCoverage());
  ASSERT_THAT(coverage.gaps,
              ElementsAre(testing::Field(&history::Gap::cause, history::Gap::Cause::kStall)));
  EXPECT_LE(coverage.gaps[0].from_time, At(11).wall);
}

class DamagedHistory : public WatcherTest {
 protected:
  void SetUp() override { std::filesystem::remove_all(directory_); }

  // Takes a moment every five seconds, from `first` to `last`. Returns what it complained of.
  std::vector<std::string> Watch(int first, int last) {
    std::vector<std::string> complaints;
    const auto file = OrThrow(history::HistoryFile::OpenToWrite(directory_));
    Watcher watcher(
        file.get(), history::kDefaultMaxSize,
        {.on_failure = [&](const Status& failure) { complaints.push_back(failure.message()); }});
    watcher.Take(EncodeTrace(Head(0)), At(1));
    for (int second = first; second <= last; second += 5) {
      watcher.Take(EncodeTrace(Poll(second - 4, second)), At(second - 4));
      watcher.Tick(At(second));
    }
    return complaints;
  }

  int64_t CountMoments() const {
    const auto file = OrThrow(history::HistoryFile::OpenToRead(directory_));
    return std::ssize(
        OrThrow(history::HistoryReader(file.get()).ReadCourse(0, history::kLatest, 720)).times);
  }

  void Overwrite(int64_t offset, size_t size) const {
    std::fstream(database_).seekp(offset) << std::string(size, '\xff');
  }

  const std::string directory_ = testing::TempDir() + "/damaged";
  const std::string database_ = directory_ + "/history.db";
};

TEST_F(DamagedHistory, ItIsKeptAsItWasAndNoLaterMomentIsLost) {
  ASSERT_THAT(Watch(5, 50), testing::IsEmpty());
  // The header, which is read as it opens, and then all of the tables, which are read later.
  const std::pair<int64_t, size_t> damages[] = {{0, 100}, {2 * 4096, 9 * 4096}};
  for (int number = 1; const auto& [offset, size] : damages) {
    Overwrite(offset, size);
    const std::string damaged = OrThrow(ReadFile(database_));
    const std::string folder = fmt::format("{}/damaged-{}", directory_, number++);
    EXPECT_THAT(Watch(5, 20), ElementsAre(HasSubstr("It is now in " + folder)));
    EXPECT_TRUE(OrThrow(ReadFile(folder + "/history.db")) == damaged);
    EXPECT_EQ(CountMoments(), 4);
  }
}

TEST_F(DamagedHistory, RowsThatALostWriteHasLeftAreDamageThatIsFoundOnTheWay) {
  Watch(5, 10);
  {
    const auto file = OrThrow(history::HistoryFile::OpenToWrite(directory_));
    // The next watch begins with two steps that sum up these, so this is its third moment's.
    OrThrow(file->Write(
        [&] { file->Run("insert into point(step, series) select 7, id from series"); }));
  }
  EXPECT_THAT(Watch(15, 40), ElementsAre(HasSubstr("was damaged (UNIQUE constraint failed")));
  EXPECT_EQ(CountMoments(), 4);
}

}  // namespace
}  // namespace tracerd
