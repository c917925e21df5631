#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/files.h"
#include "base/strings.h"

namespace tracerd {
namespace {

TEST(Files, ErrorNamesThePathAndTheCause) {
  const Status status = ReadFile("/no/such/file").status();
  EXPECT_EQ(status.message(), "cannot open /no/such/file: No such file or directory");
  EXPECT_EQ(status.error_number(), ENOENT);
}

TEST(Files, EndlessInputStopsAtTheLimit) {
  EXPECT_EQ(ReadFile("/dev/zero", 1000).status().error_number(), EFBIG);
}

TEST(Strings, SplitDropsEmptyPieces) {
  EXPECT_THAT(Split("  a\tb \r\n"), testing::ElementsAre("a", "b"));
  EXPECT_THAT(Split(""), testing::IsEmpty());
}

TEST(Strings, ParseNumberWantsTheWholeText) {
  EXPECT_EQ(ParseNumber<int>("-12"), -12);
  EXPECT_EQ(ParseNumber<int>("12 kB"), std::nullopt);
  EXPECT_EQ(ParseNumber<uint8_t>("256"), std::nullopt);
}

TEST(Strings, FormatsForPeople) {
  EXPECT_EQ(FormatBytes(1023), "1023 B");
  EXPECT_EQ(FormatBytes(3 << 19), "1.5 MiB");
  EXPECT_EQ(FormatCount(999), "999");
  EXPECT_EQ(FormatCount(1234567), "1,234,567");
}

}  // namespace
}  // namespace tracerd
