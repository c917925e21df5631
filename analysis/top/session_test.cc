#include "analysis/top/session.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <clocale>

#include "base/strings.h"
#include "test/history_maker.h"

namespace tracerd::top {
namespace {

using history::Figure;
using history::HistoryMaker;
using history::Topic;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

// An hour from 00:00 UTC. `worker` is killed at 00:20, and the machine is down from 00:30 to 00:40.
class TopSession : public testing::Test {
 protected:
  TopSession() {
    setenv("TZ", "UTC", 1);
    tzset();
    std::setlocale(LC_CTYPE, "C.UTF-8");
    const history::SeriesKey database = HistoryMaker::ProgramKey("database");
    maker_.SetProgram("database", 900);
    maker_.Set(database.With(Figure::kPart, "heap"), 600);
    maker_.Set(database.With(Figure::kPart, "shared mapping"), 300);
    maker_.Set({Topic::kCgroup, "database.service", database.cgroup}, 950);
    maker_.Set({Topic::kThing, "/dev/shm/日本語\x1b[31m\u202e" + std::string(90, 'x')}, 50,
               "on tmpfs");
    maker_.SetProgram("worker", 300);
    maker_.Pass(20 * kMinute);
    maker_.Kill("worker", "The cause of its death.");
    maker_.moment.readings.erase(HistoryMaker::ProgramKey("worker"));
    maker_.Pass(10 * kMinute);
    maker_.RestartWatch();
    maker_.machine.boot_id = "second boot";
    maker_.Skip(10 * kMinute);
    maker_.Pass(20 * kMinute, [&](int64_t passed) {
      maker_.SetProgram("grower", 10 + static_cast<double>(passed) / kMinute);
    });
    OrThrow(timeline_.GoTo(std::nullopt));
  }

  std::string Type(std::string_view keys, ScreenSize size = {}) {
    for (const char key : keys) {
      session_.Draw(size, maker_.moment.time);
      session_.Press(static_cast<Key>(key), maker_.moment.time);
    }
    return ToText(session_.Draw(size, maker_.moment.time));
  }

  HistoryMaker maker_;
  Timeline timeline_{{maker_.reader()}};
  std::string page_;
  Session session_{&timeline_, [this](const history::HistoryReader&, int64_t from_time,
                                      int64_t to_time, const std::string& cgroup) {
                     page_ = fmt::format("{} {} {}", FormatWallTime(from_time),
                                         FormatWallTime(to_time), cgroup);
                     return Result<std::string>("page.html");
                   }};
};

TEST_F(TopSession, SortsBySizeOrGrowthFiltersAndOpens) {
  EXPECT_THAT(Type(""), ContainsRegex("> +900 MiB +0  database"));
  EXPECT_THAT(Type("\n"), ContainsRegex("600 MiB +0 +heap\n +300 MiB +0 +shared mapping"));
  EXPECT_THAT(Type("s"),
              ContainsRegex("by growth in 10 min\n.*\n> +29.. MiB +.(9..|10.0) MiB  grower"));
  EXPECT_THAT(Type("/TMPFS\n"), Not(HasSubstr("database")));
  EXPECT_THAT(Type(""), HasSubstr("on tmpfs"));
  EXPECT_THAT(Type("\x1b"), HasSubstr("database"));
}

TEST_F(TopSession, ManyCachedFilesPushNoProgramOffTheScreen) {
  for (int file = 0; file < 20; ++file)
    maker_.Set({Topic::kCache, fmt::format("/build/output{}", file)}, 800 - file, "cached");
  maker_.Pass(10 * kSecond);
  OrThrow(timeline_.Refresh());
  EXPECT_THAT(Type(""), ContainsRegex("database.*output2 .*on tmpfs.*grower.*output3 "));
}

TEST_F(TopSession, PausesStepsAndJumps) {
  EXPECT_THAT(Type(""), HasSubstr("00:59:55 UTC  live"));
  Type(" ");
  maker_.Pass(10 * kSecond);
  OrThrow(timeline_.Refresh());
  EXPECT_THAT(Type(""), HasSubstr("00:59:55 UTC  paused"));
  EXPECT_THAT(Type("TT"), HasSubstr("00:59:45 UTC"));
  EXPECT_THAT(Type("t"), HasSubstr("00:59:50 UTC"));
  EXPECT_THAT(Type("J10m\n"), HasSubstr("00:49:50 UTC"));
  EXPECT_THAT(Type("j2m\n"), HasSubstr("00:51:50 UTC"));
  EXPECT_THAT(Type("j00:10\n"), ContainsRegex("300 MiB +0  worker"));
  EXPECT_THAT(Type("jsoon\n"), HasSubstr("soon is no time"));
  EXPECT_THAT(Type(" "), HasSubstr("01:00:05 UTC  live"));
}

TEST_F(TopSession, ATimeInAGapSaysSoAndStepsCrossIt) {
  const std::string screen = Type("j00:35\n");
  EXPECT_THAT(screen, HasSubstr("00:29:55 UTC"));
  EXPECT_THAT(screen, HasSubstr("The machine was rebooted"));
  EXPECT_THAT(screen, HasSubstr("! 10 min earlier: The cause of its death."));
  EXPECT_THAT(Type("t"), HasSubstr("00:40:00 UTC"));
  EXPECT_THAT(Type("jyesterday\n"), HasSubstr("The history begins 24 h after that time"));
}

TEST_F(TopSession, AnIncidentLeadsToItsMomentAndItsCgroup) {
  EXPECT_THAT(Type("4"), ContainsRegex("00:29:55 +The machine was rebooted.*00:20:00 +worker was "
                                       "killed for memory, in worker.service"));
  session_.Press(kDown, 0);
  EXPECT_THAT(Type("\n"), HasSubstr("The cause of its death."));
  const std::string screen = Type("z");
  EXPECT_THAT(screen, ContainsRegex("300 MiB +0  worker"));
  EXPECT_THAT(screen, Not(HasSubstr("database")));
}

TEST_F(TopSession, ACurvesRangeHasBothExtremesHoweverNarrowItIs) {
  maker_.Pass(kMinute, [&](int64_t passed) {
    maker_.SetInUse(passed == 20 * kSecond ? 500 : passed == 25 * kSecond ? 900 : 700);
  });
  OrThrow(timeline_.Refresh());
  EXPECT_THAT(Type(""), HasSubstr("500 MiB to 1.00 GiB"));
  EXPECT_THAT(Type("+"), HasSubstr("500 MiB to 1.00 GiB"));
}

TEST_F(TopSession, ThePageIsOfTheWindowInView) {
  EXPECT_THAT(Type("3zJ5m\n+w"), HasSubstr("Wrote page.html"));
  EXPECT_EQ(page_,
            "2026-11-30T23:54:55.000Z 2026-12-01T00:54:55.000Z /system.slice/database.service");
}

TEST_F(TopSession, EveryScreenFitsAndHasOnlyText) {
  for (const ScreenSize size : {ScreenSize{80, 24}, {132, 50}, {10, 3}, {0, 0}}) {
    for (const char* keys : {"1/shm\n\n", "\x1b", "2\n", "3\n", "4\n", "?", "xj00:21\n1"}) {
      const std::string screen = Type(keys, size);
      if (size.columns < 80) continue;
      EXPECT_EQ(std::ranges::count(screen, '\n'), size.rows);
      EXPECT_THAT(screen, Not(HasSubstr("\x1b")));
      EXPECT_THAT(screen, Not(HasSubstr("\u202e")));
      for (const std::string_view line : Split(screen, "\n"))
        EXPECT_LE(WidthOf(line), size.columns) << line;
    }
  }
}

}  // namespace
}  // namespace tracerd::top
