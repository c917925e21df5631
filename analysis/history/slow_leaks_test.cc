#include "analysis/history/slow_leaks.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <set>

#include "test/history_maker.h"

namespace tracerd::history {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// From hours to MiB.
using Curve = std::function<double(double)>;

class SlowLeaks : public testing::Test {
 protected:
  SlowLeaks() { maker_.step = kLongestPause; }

  // Returns those that are called leaks at any of the checks.
  std::set<std::string> Follow(int64_t duration, int64_t check_period,
                               const std::map<std::string, Curve>& curves) {
    std::set<std::string> names;
    for (int64_t passed = 0; passed < duration; passed += check_period) {
      maker_.Pass(check_period, [&](int64_t) {
        const double hours = static_cast<double>(maker_.moment.time - HistoryMaker::kStart) / kHour;
        for (const auto& [name, curve] : curves) maker_.SetProgram(name, curve(hours));
      });
      for (const Leak& leak : Find()) names.insert(leak.holder.name);
    }
    return names;
  }

  std::vector<Leak> Find() const {
    return OrThrow(FindLeaks(maker_.reader(), maker_.last_time(), kLeakHorizons));
  }

  HistoryMaker maker_;
};

TEST_F(SlowLeaks, OneOverDaysIsFoundBelowItsGarbageAndADailyTideIsNot) {
  const Curve leaking = [](double hours) { return 500 + hours * 2 + std::fmod(hours, 0.2) * 400; };
  const Curve tide = [](double hours) {
    return 500 + 200 * std::cos(hours / 12 * std::numbers::pi);
  };
  EXPECT_THAT(Follow(3 * kDay, 9 * kHour, {{"leaking", leaking}, {"tide", tide}}),
              ElementsAre("leaking"));
  const std::vector<Leak> leaks = Find();
  ASSERT_EQ(leaks.size(), 1);
  EXPECT_GT(leaks[0].rise.duration, 2 * kDay);
  EXPECT_NEAR(leaks[0].BytesIn(kDay), 48 * kMebibyte, 5 * kMebibyte);
}

TEST_F(SlowLeaks, AQuickOneIsFoundInMinutesButAShortJobIsNot) {
  const Curve job = [](double hours) { return hours < 4.0 / 60 ? 10 + hours * 60'000 : 10; };
  EXPECT_THAT(Follow(7 * kMinute, kMinute,
                     {{"job", job}, {"quick", [](double hours) { return 10 + hours * 600; }}}),
              ElementsAre("quick"));
}

TEST_F(SlowLeaks, CachesStepsAndSmallGrowthAreNone) {
  EXPECT_THAT(Follow(3 * kHour, 10 * kMinute,
                     {{"cache", [](double hours) { return 1000 - 900 * std::exp(-hours * 10); }},
                      {"step", [](double hours) { return hours < 1.5 ? 100 : 900; }},
                      {"small", [](double hours) { return 5 + hours * 5; }}}),
              IsEmpty());
}

TEST_F(SlowLeaks, AJobThatHasFinishedBeforeIsNoneUnlessItWasKilled) {
  const Curve hourly = [](double hours) {
    return std::fmod(hours, 1) < 0.4 ? 10 + std::fmod(hours, 1) * 1000 : 10;
  };
  Follow(kHour, kHour, {{"finished", hourly}, {"killed", hourly}});
  maker_.moment.time -= 36 * kMinute;
  maker_.Kill("killed", "It was killed.");
  maker_.moment.time += 36 * kMinute;
  EXPECT_THAT(Follow(20 * kMinute, 5 * kMinute, {{"finished", hourly}, {"killed", hourly}}),
              ElementsAre("killed"));
}

TEST_F(SlowLeaks, AFileThatIsSeldomMeasuredIsFoundByItsCategory) {
  maker_.Pass(12 * kMinute, [&](int64_t passed) {
    const double size = 10 * static_cast<double>(passed) / kMinute;
    const double measured = std::floor(size / 50) * 50;
    maker_.Set({Topic::kCategory, "shmem"}, 5 + size);
    maker_.Set({Topic::kThing, "other shared memory"}, 5 + size - measured);
    maker_.Set({Topic::kThing, "/run/app.log", "", Figure::kSize, "shmem"}, measured);
  });
  const std::vector<Leak> leaks = Find();
  ASSERT_EQ(leaks.size(), 1);
  EXPECT_EQ(leaks[0].holder.name, "shmem");
  EXPECT_THAT(leaks[0].causes, ElementsAre(testing::Pair(100 * kMebibyte, "/run/app.log")));
}

TEST_F(SlowLeaks, ACategoryIsNoSecondLeakOfItsHoldersButAHeapExplainsNone) {
  const auto follow = [&](bool is_in_heap) {
    maker_.Pass(kHour, [&](int64_t passed) {
      const double size = 10 + 10 * static_cast<double>(passed) / kMinute;
      maker_.Set({Topic::kCategory, "shmem"}, size * (is_in_heap ? 2 : 1));
      maker_.SetProgram("app", size * (is_in_heap ? 2 : 1));
      if (is_in_heap) maker_.SetInUse(1000 + size * 2);
    });
    return Find().size();
  };
  EXPECT_EQ(follow(false), 1);
  EXPECT_EQ(follow(true), 2);
}

TEST_F(SlowLeaks, OneThatGoesIntoSwapIsFoundWithTheRoomThatIsLeft) {
  const SeriesKey app = HistoryMaker::ProgramKey("app");
  const SeriesKey slice{Topic::kCgroup, "", "/system.slice"};
  maker_.SetProgram("app", 100);
  maker_.Set(slice, 900);
  maker_.Set(slice.With(Figure::kPart, "page_cache"), 300);
  maker_.Set(slice.With(Figure::kLimit), 1000);
  maker_.Pass(kHour, [&](int64_t passed) {
    const double minutes = static_cast<double>(passed) / kMinute;
    maker_.Set(app.With(Figure::kSwap), minutes * 10);
    maker_.Set({Topic::kCache, "/var/log/app"}, minutes * 10);
  });
  const std::vector<Leak> leaks = Find();
  ASSERT_EQ(leaks.size(), 1);
  EXPECT_EQ(leaks[0].holder, app);
  ASSERT_TRUE(leaks[0].room);
  EXPECT_EQ(leaks[0].room->cgroup, "/system.slice");
  EXPECT_EQ(leaks[0].room->size, 400 * kMebibyte);
}

}  // namespace
}  // namespace tracerd::history
