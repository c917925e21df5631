#include "base/typed_time.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <ctime>

#include "base/strings.h"

namespace tracerd {
namespace {

// Sunday 2026-10-25 12:00 UTC. Berlin's clocks were set back that night.
constexpr int64_t kNow = 1'792'929'600'000'000'000;

std::string Parse(const std::string& text, const std::string& earlier = "") {
  setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
  tzset();
  const std::optional<int64_t> time = ParseTypedTime(text, kNow, ParseTypedTime(earlier, kNow));
  return time ? FormatWallTime(*time).substr(5, 14) : "refused";
}

TEST(TypedTime, SomeTimeAgo) {
  EXPECT_EQ(Parse("now"), "10-25T12:00:00");
  for (const char* text :
       {"2h ago", "2 hours ago", " 120 MIN AGO ", "1h60m ago", "1.5h 30 minutes ago"})
    EXPECT_EQ(Parse(text), "10-25T10:00:00") << text;
  EXPECT_EQ(Parse("an hour ago"), "10-25T11:00:00");
  EXPECT_EQ(Parse("a week ago"), "10-18T12:00:00");
}

TEST(TypedTime, DaysBeginAtLocalMidnight) {
  EXPECT_EQ(Parse("today"), "10-24T22:00:00");
  EXPECT_EQ(Parse("Yesterday"), "10-23T22:00:00");
  EXPECT_EQ(Parse("yesterday 9pm"), "10-24T19:00:00");
  EXPECT_EQ(Parse("today 09:30"), "10-25T08:30:00");
}

TEST(TypedTime, ATimeOfDayIsTheLastSuch) {
  EXPECT_EQ(Parse("09:30"), "10-25T08:30:00");
  EXPECT_EQ(Parse("9:30:15"), "10-25T08:30:15");
  EXPECT_EQ(Parse("23:15"), "10-24T21:15:00");
  EXPECT_EQ(Parse("11:15 pm"), "10-24T21:15:00");
  EXPECT_EQ(Parse("09:30Z"), "10-25T09:30:00");
}

TEST(TypedTime, AfterAnEarlierTimeItIsTheNextSuch) {
  EXPECT_EQ(Parse("14:00", "12:30"), "10-25T13:00:00");
  EXPECT_EQ(Parse("10:00", "2026-10-20 09:00"), "10-20T08:00:00");
  EXPECT_EQ(Parse("01:00", "2026-10-20 23:00"), "10-20T23:00:00");
}

TEST(TypedTime, DatesAsWePrintThem) {
  EXPECT_EQ(Parse("2026-10-20 09:30:05 UTC"), "10-20T09:30:05");
  EXPECT_EQ(Parse("Tue 2026-10-20 09:30:05 UTC"), "10-20T09:30:05");
  EXPECT_EQ(Parse("2026-10-20T09:30:05.250Z"), "10-20T09:30:05");
  EXPECT_EQ(Parse("2026-10-20T09:30+05:30"), "10-20T04:00:00");
}

TEST(TypedTime, RefusesWhatItWouldHaveToGuess) {
  for (const char* text : {"", "ago", " ago", "2 ago", "2 months ago", "-2h ago", "25:00", "9",
                           "2h", "todays", "2026-02-30", "nanh ago", "tomorrow"})
    EXPECT_EQ(Parse(text), "refused") << text;
}

TEST(TypedDuration, ABareNumberIsSeconds) {
  EXPECT_EQ(ParseTypedDuration("1.5"), 1'500'000'000);
  EXPECT_EQ(ParseTypedDuration("200ms"), 200'000'000);
  for (const char* text : {"", "1h30", "-1s", "inf", "1e3", "99999999999d"})
    EXPECT_EQ(ParseTypedDuration(text), std::nullopt) << text;
}

}  // namespace
}  // namespace tracerd
