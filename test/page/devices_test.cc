// The page on paper, on a phone, and with only a keyboard.

#include <fmt/format.h>

#include "test/page/page_fixture.h"

namespace tracerd {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr auto kPhone = Browser::Device::kPhone;

class PageOnPaper : public PageTest {
 protected:
  // Returns the words that are on the sheets.
  std::string Print() const {
    Write("page.base64", browser().Print());
    return Sh("base64 -d page.base64 >page.pdf; pdftotext page.pdf - | tr -s '[:space:]' ' '");
  }

  // Of a colour such as "3d 7f d9", on all sheets, at 30 dots to the inch.
  int CountDots(const std::string& color) const {
    return std::stoi(Sh(fmt::format(
        "pdftoppm -r 30 page.pdf | od -An -v -tx1 | tr -d '\\n' | grep -oE '{}' | wc -l", color)));
  }

  // Of the first such word on the first sheet, in points. `edge` is yMin or yMax.
  double EdgeOf(const std::string& word, const std::string& edge) const {
    return std::stod(Sh(fmt::format(
        R"(pdftotext -l 1 -bbox page.pdf - | grep '>{}<' | grep -oP '{}="\K[0-9.]+' | sed -n 1p)",
        word, edge)));
  }
};

TEST_F(PageOnPaper, NothingIsCoveredOrCutOff) {
  Show(fmt::format("report {}", kGuest));
  const std::string words = Print();
  // The last cells of the widest tables, and the frames at the right of the flame graphs.
  EXPECT_THAT(words, AllOf(HasSubstr("2026-12-31T07:35:35.133Z"), HasSubstr("26 ms"),
                           HasSubstr("4.932 s"), HasSubstr("camera (pid 277) hog+0x")));
  // The band of shared memory in the lead chart.
  EXPECT_GT(CountDots("e[b-d] 9[d-f] 5[3-5]"), 500);
  // The lead chart's axis, and its legend.
  EXPECT_LT(EdgeOf("s", "yMax"), EdgeOf("anon", "yMin"));
  EXPECT_EQ(browser().Evaluate("document.querySelector('.plot canvas').clientWidth"), 1180);
}

TEST_F(PageOnPaper, AFlameGraphHasTheSheetsWidthEvenFromAPhone) {
  Show(fmt::format("report {}", kGuest), kPhone);
  browser().Evaluate(
      R"(addEventListener('beforeprint', () => window.widths = ['main', '.flame rect']
      .map((each) => Math.round(document.querySelector(each).getBoundingClientRect().width))))");
  EXPECT_THAT(Print(), HasSubstr("SaveInvoice (billing.cc:58) "));
  EXPECT_EQ(browser().Evaluate("widths"), nlohmann::json({700, 700}));
}

TEST_F(PageOnPaper, TheBarsOfTheStallPageAreThere) {
  WriteStalls("t");
  Show("stalls t");
  Print();
  EXPECT_GT(CountDots("3d 7f d9"), 200);
}

using PageOnAPhone = PageTest;

TEST_F(PageOnAPhone, ASwipeFromAChartScrollsAndLeavesItAsItWas) {
  Show(fmt::format("report {}", kTwoWriters), kPhone);
  const double height = MebibytesDrawnAt(6);
  const ScreenPoint start = PointAt(6);
  browser().Swipe(start, {start.x + 10, start.y - 150});
  EXPECT_GT(browser().Evaluate("scrollY"), 50);
  EXPECT_GT(height, 100);
  EXPECT_EQ(MebibytesDrawnAt(6), height);
}

TEST_F(PageOnAPhone, ATapOrASlideShowsAChartsValues) {
  Show(fmt::format("report {} --cgroup shop.service", kTwoWriters), kPhone);
  browser().Tap(PointAt(5));
  EXPECT_THAT(TextOf(".legend"), HasSubstr("shmem 17.5 MiB"));
  const ScreenPoint start = PointAt(5);
  browser().Swipe(start, PointAt(11));
  EXPECT_THAT(TextOf(".legend"), HasSubstr("shmem 99.6 MiB"));
}

TEST_F(PageOnAPhone, ATapTellsOfAFrameAndOfABarAndNothingIsTooWide) {
  Show(fmt::format("report {}", kGuest), kPhone);
  browser().Tap(PointOn({"g.frame", "SaveInvoice"}));
  EXPECT_THAT(TextOf(".flame:last-of-type .details"), HasSubstr("16.2 MiB"));
  EXPECT_EQ(browser().Evaluate("document.documentElement.scrollWidth"), 390);

  WriteStalls("t");
  Show("stalls t", kPhone);
  browser().Tap(PointOn(".lane"));
  EXPECT_THAT(TextOf(".timeline .details"),
              ContainsRegex("render .* waiting for a CPU, for (499|50.) ms"));
  EXPECT_EQ(browser().Evaluate("document.documentElement.scrollWidth"), 390);
}

TEST_F(PageOnAPhone, TheBarsOfThePresentFit) {
  Show(fmt::format("now {}", kGuest), kPhone);
  EXPECT_THAT(TextOf(".histograms"), HasSubstr("slab_unreclaimable 22.5 MiB"));
  EXPECT_EQ(browser().Evaluate("document.documentElement.scrollWidth"), 390);
}

using PageByKeyboard = PageTest;

TEST_F(PageByKeyboard, AChartIsReadAndZoomed) {
  Show(fmt::format("report {} --cgroup shop.service", kTwoWriters));
  TabTo(".plot");
  browser().Press("End");
  EXPECT_THAT(TextOf(".legend"), HasSubstr("shmem 99.6 MiB"));
  browser().Press("Home");
  for (int press = 0; press < 3; ++press) browser().Press("ArrowRight");
  EXPECT_THAT(TextOf(".legend"), HasSubstr(" at "));
  browser().Press("+");
  EXPECT_THAT(TextOf(".plot"), Not(HasSubstr("11 s")));
  browser().Press("Escape");
  EXPECT_THAT(TextOf(".plot"), HasSubstr("11 s"));
}

TEST_F(PageByKeyboard, EveryFrameIsReachedAndZoomedTo) {
  Show(fmt::format("report {}", kGuest));
  TabTo(".flame:last-of-type .frames");
  for (const char* const key : {"ArrowDown", "ArrowDown"}) browser().Press(key);
  const Element details = ".flame:last-of-type .details";
  EXPECT_THAT(TextOf(details), StartsWith("camera (pid 277): 39.5 MiB"));
  browser().Press("ArrowLeft");
  EXPECT_THAT(TextOf(details), StartsWith("billing (pid 285): 16.2 MiB"));
  browser().Press("Enter");
  EXPECT_THAT(TextOf(".flame:last-of-type .frames"), Not(HasSubstr("camera")));
  browser().Press("Escape");
  EXPECT_THAT(TextOf(".flame:last-of-type .frames"), HasSubstr("camera"));
}

TEST_F(PageByKeyboard, ATimelineIsReadBarByBar) {
  WriteStalls("t");
  Show("stalls t");
  TabTo(".lanes");
  for (const char* const key : {"ArrowRight", "ArrowRight", "ArrowDown"}) browser().Press(key);
  EXPECT_THAT(TextOf(".timeline .details"), ContainsRegex("^CPU 0: make .* for (499|50.) ms"));
}

}  // namespace
}  // namespace tracerd
