#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "analysis/text/display_text.h"
#include "analysis/text/text_table.h"
#include "base/strings.h"

namespace tracerd {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(DisplayText, WidthIsInColumns) {
  EXPECT_EQ(DisplayWidth("abc"), 3);
  EXPECT_EQ(DisplayWidth("日本語"), 6);
  EXPECT_EQ(DisplayWidth("e\u0301\u00e9"), 2);
  EXPECT_THAT(WrapText("日本語日本", 5), ElementsAre("日本", "語日", "本"));
}

TEST(DisplayText, AFigureKeepsItsUnitAndACommandItsLine) {
  EXPECT_THAT(WrapText("it took 12.5 MiB more", 14), ElementsAre("it took", "12.5 MiB more"));
  EXPECT_THAT(WrapText("the app (pid 7) died", 13), ElementsAre("the app", "(pid 7) died"));
  EXPECT_THAT(WrapText("so run `tracerd memory` now", 20),
              ElementsAre("so run", "`tracerd memory` now"));
  EXPECT_THAT(WrapText("`tracerd memory --heap`", 16), ElementsAre("`tracerd memory", "--heap`"));
}

TEST(DisplayText, AWordThatIsTooLongBreaksAfterPunctuation) {
  EXPECT_THAT(WrapText("in /var/lib/some/file", 12), ElementsAre("in", "/var/lib/", "some/file"));
  EXPECT_THAT(WrapText("size=1,234,567.5", 12), ElementsAre("size=", "1,234,567.5"));
  EXPECT_THAT(WrapText("日本", 1), ElementsAre("日", "本"));
}

TEST(DisplayText, AParagraphHangsFromItsLabel) {
  EXPECT_EQ(FormatParagraph("  - ", "one two three", 11), "  - one two\n    three\n");
}

TEST(DisplayText, ShorteningShowsAndCutsNoFigure) {
  EXPECT_EQ(Shorten("short", 5), "short");
  EXPECT_EQ(Shorten("/srv/abcdefgh/end", 12, 4), "/srv/a../end");
  EXPECT_EQ(Shorten("held by app (pid 5123)", 21), "held by app (pid ..");
  EXPECT_EQ(Shorten("cached, 112.5 MiB locked", 16), "cached, ..");
  EXPECT_EQ(Shorten("file of 112.5 MiB locked", 18, 12), "file.. locked");
}

TextTable Holders() {
  return {.columns = {{"name", {"日本語", "redis"}},
                      {"peak size", {"1.5 MiB", "306.9 MiB"}, true},
                      {"what", {"cached. The kernel can drop it when it must", "heap"}},
                      {"times at limit", {"1,234", "-"}, true}}};
}

TEST(TextTable, OneThatFitsHasALineForEachRow) {
  EXPECT_EQ(FormatTable(Holders(), 80),
            "  name    peak size  what                                         times at limit\n"
            "  日本語    1.5 MiB  cached. The kernel can drop it when it must           1,234\n"
            "  redis   306.9 MiB  heap                                                      -\n");
}

TEST(TextTable, LongTextsAndThenHeadingsGoOnBelow) {
  EXPECT_EQ(FormatTable(Holders(), 55),
            "  name    peak size  what                      times at\n"
            "                                                  limit\n"
            "  日本語    1.5 MiB  cached. The kernel can       1,234\n"
            "                     drop it when it must\n"
            "  redis   306.9 MiB  heap                             -\n");
}

TEST(TextTable, ColumnsThatDoNotFitFollowWithTheFirstOne) {
  EXPECT_EQ(FormatTable(Holders(), 46),
            "  name    peak size  what\n"
            "  日本語    1.5 MiB  cached. The kernel can\n"
            "                     drop it when it must\n"
            "  redis   306.9 MiB  heap\n"
            "\n"
            "  name    times at limit\n"
            "  日本語           1,234\n"
            "  redis                -\n");
}

TEST(TextTable, AFigureInAHeadingStaysWhole) {
  EXPECT_EQ(FormatTable({{{"kind", {"binder"}}, {"under 100 ms", {"7"}, true}}}, 16),
            "  kind     under\n"
            "          100 ms\n"
            "  binder       7\n");
  EXPECT_EQ(WidthOfWidestWord("under 100 ms"), 6);
}

TEST(TextTable, AtEveryWidthItFitsAndLosesNothing) {
  TextTable table = Holders();
  table.columns.push_back({"path", {std::string(300, 'Q'), ""}});
  for (int width = 24; width < 400; ++width) {
    const std::string text = FormatTable(table, width);
    for (const std::string_view line : Split(text, "\n")) ASSERT_LE(DisplayWidth(line), width);
    for (const char* figure : {"1.5 MiB", "306.9 MiB", "1,234"})
      ASSERT_THAT(text, HasSubstr(figure));
    ASSERT_EQ(std::ranges::count(text, 'Q'), 300);
  }
}

}  // namespace
}  // namespace tracerd
