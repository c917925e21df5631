#include "formats/ring_page.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "test/page_builder.h"

namespace tracerd {
namespace {

constexpr uint32_t kPadding = 29;
constexpr uint32_t kAbsoluteTime = 31;

// "TIME:SIZE " for each record.
std::string Walk(const PageBuilder& builder) {
  const std::string bytes = builder.Build();
  const RingPage page = ParseRingPage(bytes, *ParsePageLayout(builder.HeaderFormat()));
  std::string seen;
  uint64_t time = page.timestamp;
  const bool is_whole = WalkRecords(page.records, &time, [&](uint64_t at, std::string_view record) {
    seen += fmt::format("{}:{} ", at, record.size());
  });
  return seen + (is_whole ? "end" : "damage");
}

std::string Record(size_t size) { return std::string(size, 'x'); }

TEST(RingPage, ShortAndLongRecordsOnEveryLayout) {
  for (const uint32_t long_size : {4, 8}) {
    for (const uint32_t page_size : {4096, 65536})
      EXPECT_EQ(Walk(PageBuilder(100, long_size, page_size)
                         .Add(1, Record(8))
                         .Add(2, Record(112))
                         .Add(0, Record(3000))),
                "101:8 103:112 103:3000 end");
  }
}

TEST(RingPage, TimeExtendsAndAbsoluteTimes) {
  EXPECT_EQ(Walk(PageBuilder(5)
                     .Add(9'000'000'000, Record(8))
                     .AddHeader(kAbsoluteTime, 7)
                     .AddWord(100)
                     .Add(1, Record(8))),
            "9000000005:8 13421772808:8 end");
}

TEST(RingPage, AnAbsoluteTimeKeepsTheTopBitsOfTheTimeBefore) {
  constexpr uint64_t kSpan = uint64_t{1} << 59;
  const auto time_after_absolute_seven = [](uint64_t before) {
    return Walk(PageBuilder(before).AddHeader(kAbsoluteTime, 7).AddWord(0).Add(0, Record(8)));
  };
  EXPECT_EQ(time_after_absolute_seven(kSpan + 5), fmt::format("{}:8 end", kSpan + 7));
  // The low bits went down, so they have overflowed.
  EXPECT_EQ(time_after_absolute_seven(kSpan + 9), fmt::format("{}:8 end", 2 * kSpan + 7));
  // A clock that has never needed the top bits has simply stepped back.
  EXPECT_EQ(time_after_absolute_seven(9), "7:8 end");
}

TEST(RingPage, ADiscardedRecordKeepsItsTime) {
  EXPECT_EQ(Walk(PageBuilder(0)
                     .AddHeader(kPadding, 3)
                     .AddWord(8)
                     .AddWord(0)
                     .Add(1, Record(8))
                     .AddHeader(kPadding, 0)
                     .Add(1, Record(8))),
            "4:8 end");
}

TEST(RingPage, DamageKeepsWhatCameBefore) {
  EXPECT_EQ(Walk(PageBuilder(0).Add(1, Record(8)).AddHeader(0, 1).AddWord(5000)), "1:8 damage");
  EXPECT_EQ(Walk(PageBuilder(0).Add(1, Record(8)).AddHeader(0, 1).AddWord(0)), "1:8 damage");
  EXPECT_EQ(Walk(PageBuilder(0).Add(1, Record(8)).AddHeader(9, 1).AddWord(0)), "1:8 damage");
}

TEST(RingPage, AnEmptyRecordOrACutOffTimeIsDamage) {
  EXPECT_EQ(Walk(PageBuilder(0).AddHeader(0, 1).AddWord(4)), "damage");
  EXPECT_EQ(Walk(PageBuilder(0).AddHeader(kAbsoluteTime, 1)), "damage");
}

TEST(RingPage, TellsOfLoss) {
  const std::string bytes = PageBuilder(0).FollowLoss(42).Add(1, Record(8)).Build();
  const RingPage page = ParseRingPage(bytes, {});
  EXPECT_EQ(page.lost_events, 42);
  EXPECT_EQ(page.records.size(), 12);
}

}  // namespace
}  // namespace tracerd
