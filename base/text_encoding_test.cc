#include "base/text_encoding.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace tracerd {
namespace {

using std::string_view_literals::operator""sv;  // NOLINT(misc-unused-using-decls): it is used.

std::string Decoded(std::string_view bytes) {
  std::string storage;
  const Result<std::string_view> text = DecodeText(bytes, &storage);
  return text.ok() ? std::string(*text) : text.status().message();
}

TEST(DecodeText, EveryEncodingGivesTheSameText) {
  for (const std::string_view bytes :
       {"x€😀"sv, "\xef\xbb\xbfx€😀"sv, "\xff\xfex\0\xac\x20\x3d\xd8\0\xde"sv,
        "\xfe\xff\0x\x20\xac\xd8\x3d\xde\0"sv})
    EXPECT_EQ(Decoded(bytes), "x€😀");
  for (const std::string_view bytes : {"", "\xef\xbb\xbf", "\xff\xfe"})
    EXPECT_EQ(Decoded(bytes), "");
}

TEST(DecodeText, StrayBytesStayWhereTheyAre) {
  const std::string_view bytes = "\xef\xbb\xbfx\xe9\xff";
  std::string storage;
  const std::string_view text = *DecodeText(bytes, &storage);
  EXPECT_EQ(text, "x\xe9\xff");
  EXPECT_EQ(text.end(), bytes.end());
}

TEST(DecodeText, Utf16MayBeCutOffButNotDamaged) {
  EXPECT_EQ(Decoded("\xff\xfex\0y"sv), "x");
  EXPECT_EQ(Decoded("\xff\xfex\0\x3d\xd8\0"sv), "x");
  EXPECT_THAT(Decoded("\xff\xfex\0\x3d\xd8y\0"sv), testing::HasSubstr("byte 4 is not UTF-16"));
}

}  // namespace
}  // namespace tracerd
