#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "analysis/history/history_view.h"
#include "test/history_maker.h"

namespace tracerd::history {
namespace {

using testing::ElementsAre;
using testing::Field;

constexpr int64_t kStart = HistoryMaker::kStart;

class HistoryTest : public testing::Test {
 protected:
  Course ReadAll(int64_t most_steps = 100'000) const {
    return OrThrow(maker_.reader().ReadCourse(kEarliest, kLatest, most_steps));
  }

  std::optional<int64_t> MebibytesAt(const Course& course, int64_t since_start) const {
    const std::optional<int64_t> size = course.ValueAt(app_, kStart + since_start);
    return size ? std::optional(*size / kMebibyte) : std::nullopt;
  }

  HistoryMaker maker_;
  const SeriesKey app_ = HistoryMaker::ProgramKey("app");
};

TEST_F(HistoryTest, AnyStretchHasTheValuesOfItsTime) {
  const auto size_at = [](int64_t time) { return 10 + time / (7 * kMinute); };
  maker_.Pass(kHour, [&](int64_t passed) {
    maker_.SetProgram("app", static_cast<double>(size_at(passed)));
  });
  for (int64_t from = 0; from < 55 * kMinute; from += 205 * kSecond) {
    const Course course =
        OrThrow(maker_.reader().ReadCourse(kStart + from, kStart + from + 4 * kMinute, 720));
    EXPECT_EQ(course.times.size(), 49);
    for (const int64_t time : course.times)
      EXPECT_EQ(MebibytesAt(course, time - kStart), size_at(time - kStart));
  }
}

TEST_F(HistoryTest, WhatHasGoneIsAbsentAndNotZero) {
  maker_.SetProgram("app", 10);
  maker_.Pass(kMinute);
  maker_.moment.readings.erase(app_);
  maker_.Pass(kMinute);
  EXPECT_EQ(MebibytesAt(ReadAll(), 55 * kSecond), 10);
  EXPECT_EQ(MebibytesAt(ReadAll(), 60 * kSecond), std::nullopt);
}

TEST_F(HistoryTest, TremblingIsNotKeptButACreepAndALimitAre) {
  const SeriesKey limit{Topic::kCgroup, "", "/a", Figure::kLimit};
  const SeriesKey usage{Topic::kCgroup, "", "/a", Figure::kSize};
  maker_.Pass(10 * kMinute, [&](int64_t passed) {
    const auto step = static_cast<double>(passed) / static_cast<double>(maker_.step);
    maker_.SetProgram("trembling", 10 + std::fmod(step, 2) / 10);
    maker_.SetProgram("app", 10 + step / 100);
    maker_.Set(limit, step < 60 ? 1000 : 1000.01);
    maker_.Set(usage, step < 60 ? 10 + std::fmod(step, 2) / 2 : 11);
  });
  const Course course = ReadAll();
  EXPECT_EQ(course.PointsOf(HistoryMaker::ProgramKey("trembling")).size(), 1);
  EXPECT_NEAR(course.GrowthOf(app_), 1.19 * kMebibyte, 256 << 10);
  EXPECT_EQ(course.PointsOf(limit).size(), 2);
  EXPECT_EQ(course.PointsOf(usage).size(), 2);
}

TEST_F(HistoryTest, CoarseStepsKeepPeaksAndBothEnds) {
  maker_.Skip(2 * kMinute);
  maker_.Pass(3 * kHour, [&](int64_t passed) {
    maker_.SetProgram("app", passed == 0                        ? 7
                             : passed == 71 * kMinute           ? 900
                             : passed < 3 * kHour - 5 * kSecond ? 10
                                                                : 12);
    maker_.moment.readings.erase(HistoryMaker::ProgramKey("brief"));
    if (passed == 100 * kMinute) maker_.SetProgram("brief", 500);
  });
  for (const auto& [most_steps, step] : {std::pair(100, 5 * kMinute), {10, kHour}}) {
    const Course course = ReadAll(most_steps);
    EXPECT_EQ(course.step, step);
    EXPECT_TRUE(std::ranges::is_sorted(course.times));
    EXPECT_EQ(course.PeakOf(app_)->reading.highest, 900 * kMebibyte);
    EXPECT_EQ(course.PeakOf(HistoryMaker::ProgramKey("brief"))->reading.highest, 500 * kMebibyte);
    EXPECT_EQ(course.GrowthOf(app_), 5 * kMebibyte);
    EXPECT_EQ(course.end_time(), maker_.last_time());
  }
}

TEST_F(HistoryTest, TheLastMinutesOfAKilledWatchReachTheCoarseSteps) {
  maker_.Pass(2 * kMinute,
              [&](int64_t passed) { maker_.SetProgram("app", passed == kMinute ? 900 : 10); });
  maker_.RestartWatch();
  maker_.Pass(kMinute);
  OrThrow(maker_.file().Write(
      [&] { maker_.file().Run("delete from step where run = 1 and tier < 2"); }));
  EXPECT_EQ(ReadAll().PeakOf(app_)->reading.highest, 900 * kMebibyte);
}

TEST_F(HistoryTest, CoarseStepsKeepTheStallsAndTheLimitOfWhatHasGone) {
  const SeriesKey cgroup{Topic::kCgroup, "", "/a"};
  maker_.moment.readings[cgroup.With(Figure::kLimit)] = Reading::Of(1000);
  maker_.moment.readings[cgroup.With(Figure::kSomeStall)] = Reading::Of(700);
  maker_.Pass(kMinute);
  std::erase_if(maker_.moment.readings, [](const auto& each) { return each.first.cgroup == "/a"; });
  maker_.Pass(kHour);
  OrThrow(maker_.file().Write([&] { maker_.file().Run("delete from step where tier < 2"); }));
  const Course course = ReadAll();
  EXPECT_EQ(course.ValueAtEnd(cgroup.With(Figure::kLimit)), 1000);
  EXPECT_EQ(course.ValueAtEnd(cgroup.With(Figure::kSomeStall)), 0);
  ASSERT_NE(course.PeakOf(cgroup.With(Figure::kSomeStall)), nullptr);
  EXPECT_EQ(course.PeakOf(cgroup.With(Figure::kSomeStall))->reading.highest, 700);
}

TEST_F(HistoryTest, WhereFineStepsBeginNoPeakIsLost) {
  maker_.Pass(kHour,
              [&](int64_t passed) { maker_.SetProgram("app", passed == 16 * kMinute ? 900 : 10); });
  OrThrow(maker_.file().Write([&] {
    maker_.file().Run("delete from step where tier = 0 and time < ?", {kStart + 17 * kMinute});
  }));
  EXPECT_EQ(ReadAll().PeakOf(app_)->reading.highest, 900 * kMebibyte);
}

TEST_F(HistoryTest, EachGapHasItsCause) {
  using enum Gap::Cause;
  const auto go_on = [&](bool closes, const std::string& boot) {
    if (closes) OrThrow(maker_.writer().Close());
    maker_.RestartWatch();
    maker_.machine.boot_id = boot;
    maker_.Skip(kMinute);
    maker_.Pass(kMinute);
  };
  maker_.machine.boot_id = "a";
  maker_.SetProgram("app", 10);
  maker_.Pass(kMinute);
  go_on(true, "a");
  go_on(false, "a");
  go_on(true, "b");
  go_on(false, "c");
  maker_.Skip(kMinute);
  maker_.Pass(kMinute);
  maker_.moment.time += kHour;
  maker_.Pass(kMinute);
  const Course course = ReadAll();
  const auto is = [](Gap::Cause cause) { return Field(&Gap::cause, cause); };
  ASSERT_THAT(course.gaps, ElementsAre(is(kWatchStopped), is(kWatchDied), is(kReboot), is(kReset),
                                       is(kStall), is(kClockStep)));
  EXPECT_EQ(course.gaps.front().from_time, kStart + 55 * kSecond);
  EXPECT_EQ(course.gaps.front().time, kStart + 2 * kMinute);
  EXPECT_EQ(course.gaps.back().clock_step, kHour);
  EXPECT_EQ(MebibytesAt(course, 90 * kSecond), std::nullopt);
  EXPECT_EQ(MebibytesAt(course, 2 * kMinute), 10);
}

TEST_F(HistoryTest, OfATimeThatCameTwiceTheSecondShows) {
  maker_.SetProgram("app", 10);
  maker_.Pass(10 * kMinute);
  maker_.moment.time -= 6 * kMinute;
  maker_.SetProgram("app", 20);
  maker_.Pass(2 * kMinute);
  const Course course = ReadAll();
  EXPECT_TRUE(std::ranges::is_sorted(course.times));
  EXPECT_EQ(MebibytesAt(course, 3 * kMinute), 10);
  EXPECT_EQ(MebibytesAt(course, 5 * kMinute), 20);
  EXPECT_EQ(MebibytesAt(course, 8 * kMinute), 10);
  EXPECT_EQ(course.gaps.front().clock_step, -6 * kMinute);
  EXPECT_EQ(OrThrow(maker_.reader().ReadCoverage()).last_time, maker_.last_time());
}

TEST_F(HistoryTest, AClockThatIsYearsAheadDropsNothing) {
  maker_.Pass(kHour);
  maker_.Kill("app", "It was killed.");
  maker_.moment.time += 3650 * kDay;
  maker_.Pass(2 * kHour);
  EXPECT_EQ(ReadAll().times.size(), 3 * 720);
  EXPECT_EQ(OrThrow(maker_.reader().ReadIncidents(kEarliest, kLatest)).size(), 1);
}

TEST_F(HistoryTest, ALeakThatGoesOnIsOneIncidentButEachKillIsItsOwn) {
  maker_.Pass(kMinute);
  const auto add = [&](int64_t from, int64_t until) {
    return OrThrow(maker_.writer().AddIncident({.kind = "leak",
                                                .from_time = kStart + from,
                                                .time = kStart + until,
                                                .headline = "app leaks"}));
  };
  EXPECT_TRUE(add(0, kHour));
  EXPECT_FALSE(add(kHour / 2, 2 * kHour));
  EXPECT_TRUE(add(5 * kHour, 6 * kHour));
  maker_.Kill("app", "First.");
  maker_.Kill("app", "Second.");
  const std::vector<Incident> incidents =
      OrThrow(maker_.reader().ReadIncidents(kEarliest, kLatest));
  ASSERT_EQ(incidents.size(), 4);
  EXPECT_EQ(incidents[0].victims.size(), 1);
  EXPECT_EQ(incidents[2].from_time, kStart);
  EXPECT_EQ(incidents[2].time, kStart + 2 * kHour);
}

TEST_F(HistoryTest, AContainerThatWasOnlyKilledKeepsItsNameAndARestartedOneMeansItsPod) {
  const std::string pod = "/kubepods/pod0a1b2c3d-1111-2222-3333-444455556666";
  const auto kill_in = [&](const std::string& cgroup) {
    OrThrow(maker_.writer().AddIncident({.kind = "kill",
                                         .from_time = maker_.moment.time,
                                         .time = maker_.moment.time,
                                         .cgroup = cgroup,
                                         .facts = R"({"container": "shop/web/app"})"}));
    maker_.Pass(kMinute);
  };
  const auto choose = [&] {
    HistoryView view = OrThrow(ReadView(maker_.reader(), kEarliest, kLatest, 1000));
    OrThrow(NarrowToCgroup("shop/web/app", &view));
    return view.cgroup;
  };
  kill_in(pod + "/" + std::string(64, 'a'));
  EXPECT_EQ(choose(), pod + "/" + std::string(64, 'a'));
  kill_in(pod + "/" + std::string(64, 'b'));
  EXPECT_EQ(choose(), pod);
}

TEST_F(HistoryTest, AContainerThatGotItsNameLateHasItsLatestParts) {
  const std::string path = "/docker/" + std::string(64, 'a');
  for (const auto& [name, size] : {std::pair("docker aaaaaaaaaaaa", 10), {"db", 50}}) {
    const SeriesKey key{Topic::kCgroup, name, path};
    std::erase_if(maker_.moment.readings,
                  [](const auto& reading) { return reading.first.topic == Topic::kCgroup; });
    maker_.Set(key, size);
    maker_.Set(key.With(Figure::kPart, "anon"), size);
    maker_.Pass(kMinute);
  }
  HistoryView view = OrThrow(ReadView(maker_.reader(), kEarliest, kLatest, 1000));
  OrThrow(NarrowToCgroup("db", &view));
  EXPECT_EQ(view.course.ValueAtEnd({Topic::kCategory, "anon"}), 50 * kMebibyte);
}

TEST_F(HistoryTest, AfterAFailedWriteItGoesOnWithAGap) {
  maker_.SetProgram("app", 10);
  maker_.Pass(kMinute);
  maker_.file().Run("pragma query_only = true");
  maker_.SetProgram("app", 20);
  EXPECT_FALSE(maker_.writer().AddMoment(maker_.machine, maker_.moment).ok());
  maker_.Skip(5 * kSecond);
  OrThrow(maker_.file().Read([&] { maker_.file().Run("pragma query_only = false"); }));
  maker_.Pass(kMinute);
  EXPECT_THAT(ReadAll().gaps, ElementsAre(Field(&Gap::cause, Gap::Cause::kWriteFailure)));
  EXPECT_EQ(MebibytesAt(ReadAll(), 70 * kSecond), 20);
}

}  // namespace
}  // namespace tracerd::history
