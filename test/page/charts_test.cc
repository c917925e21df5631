// What charts and flame graphs show, and that they show nothing that was not recorded.

#include <fmt/format.h>

#include "test/history_maker.h"
#include "test/page/page_fixture.h"
#include "test/proto_view.h"
#include "test/series_packets.h"

namespace tracerd {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class PageCharts : public PageTest {
 protected:
  static std::string ReadAt(double seconds) {
    browser().Hover(PointAt(seconds));
    return TextOf(".legend");
  }

  // A process of a hostile name grows to 64 MiB, in steps.
  void WriteSteps(const std::string& name) const {
    std::string text = R"(packet { process_tree { processes { pid: 7 cmdline_is_comm: true
        cmdline: '+\"a,\n\033[2J\377</script><img onerror src=x>' } } })";
    for (int64_t step = 1; step <= 64; ++step)
      text += TextEvent(step * 100'000'000, 7,
                        fmt::format("rss_stat {{ member: 1 size: {} }}", step << 20));
    Write(name, EncodeTrace(text));
  }
};

TEST_F(PageCharts, AComplaintOfThePageIsNoticed) {
  Write("broken.html", "<script>missing()</script>");
  browser().Open(Path("broken.html"), Browser::Device::kDesktop);
  EXPECT_THAT(browser().TakeComplaints(), testing::ElementsAre(HasSubstr("missing")));
}

TEST_F(PageCharts, EventsAreStepsAndANameStaysText) {
  WriteSteps("t");
  Show("report t");
  EXPECT_THAT(ReadAt(3.18), HasSubstr("32.0 MiB"));
  EXPECT_THAT(TextOf("figure"), AllOf(HasSubstr("<img onerror"), Not(HasSubstr("Dots are"))));
  EXPECT_EQ(browser().Evaluate("document.images.length"), 0);
}

TEST_F(PageCharts, AllZoomTogether) {
  Show(fmt::format("report {}", kTwoWriters));
  const ScreenPoint from = PointAt(4);
  browser().Drag(from, PointAt(6));
  EXPECT_THAT(TextOf("#findings .plot"), AllOf(HasSubstr("4.5 s"), Not(HasSubstr("10 s"))));
}

// Its polls found 17.7 MiB at 5.0 s, and 100 MiB just after the kill at 9.36 s.
TEST_F(PageCharts, ACgroupThatFillsBetweenTwoPollsIsFullAtItsKill) {
  Show(fmt::format("report {} --cgroup shop.service", kTwoWriters));
  EXPECT_THAT(ReadAt(9.35), ContainsRegex("shmem 99.6 MiB"));
  EXPECT_NEAR(MebibytesDrawnAt(9.3), 99, 3);
  EXPECT_NEAR(MebibytesDrawnAt(7.2), 59, 3);
  EXPECT_THAT(TextOf(".lead"), HasSubstr("Dots are polls"));
  // No value is made up for the time between.
  EXPECT_THAT(ReadAt(6), AllOf(HasSubstr("shmem 17.5 MiB"), HasSubstr("at 5.045 s")));
}

TEST_F(PageCharts, APollThatFoundNoChangeKeepsTheCurveLevel) {
  std::string text = TextProcess(7, "idle") + TextMember(7, "/idle.service");
  for (int second = 1; second <= 11; ++second) {
    text += TextCgroup(second, "/busy.service", second, 0);
    if (second == 1 || second == 9) text += TextCgroup(second, "/idle.service", 10 * second, 0);
  }
  Write("t", EncodeTrace(text));
  Show("report t --cgroup idle.service");
  EXPECT_NEAR(MebibytesDrawnAt(6.5), 10, 2);
  EXPECT_NEAR(MebibytesDrawnAt(7.5), 50, 3);
}

// Nothing was recorded from 26 s to 56 s.
TEST_F(PageCharts, AGapInAHistoryIsAGap) {
  Sh("cp -rL $PROJECT/test/data/history-1 h");
  Show("report h");
  EXPECT_THAT(ReadAt(40),
              AllOf(HasSubstr("not recorded at 01-01 07:35:47"), Not(HasSubstr(" 0 "))));
  EXPECT_EQ(MebibytesDrawnAt(30), 0);
  // The curves do not fall towards it, nor rise out of it.
  EXPECT_NEAR(MebibytesDrawnAt(25), 157, 10);
  EXPECT_NEAR(MebibytesDrawnAt(57), 98, 10);
  browser().Hover(PointOn("section .plot", 0.35));
  EXPECT_THAT(TextOf("section .legend"), HasSubstr("not recorded"));
}

TEST_F(PageCharts, AHistorysChartOfAKillReachesWhatTheVictimHeld) {
  Sh("cp -rL $PROJECT/test/data/history-1 h");
  Show("report h");
  // No poll saw more than 372 MiB of it.
  EXPECT_THAT(TextOf("#findings li"), AllOf(HasSubstr("617.1 MiB was"), HasSubstr("512 MiB")));
}

TEST_F(PageCharts, ASteadyHourOfAHistoryIsLevel) {
  history::HistoryMaker maker(Path("h"));
  maker.Pass(kHour);
  maker.SetInUse(2048);
  maker.Pass(kHour);
  Show("report h");
  EXPECT_NEAR(MebibytesDrawnAt(3000), 1024, 40);
}

TEST_F(PageCharts, AMissingFileOfASeriesIsAGap) {
  const MadeRecording recording = {"web", 100};
  for (const int from : {100, 120}) {
    std::string text = recording.Head(from == 100 ? 0 : from);
    for (int second = from; second < from + 10; ++second)
      text += TextMeminfo(second, {{"MEM_FREE", 1000 - second}, {"ANON_PAGES", second}});
    Write(fmt::format("series/{}", from), EncodeTrace(text + MadeRecording::Tail(from + 10)));
  }
  Show("report series");
  EXPECT_THAT(ReadAt(15), HasSubstr("not recorded"));
  EXPECT_EQ(MebibytesDrawnAt(12), 0);
  EXPECT_NEAR(MebibytesDrawnAt(25), 125, 3);
}

TEST_F(PageCharts, AFlameGraphHasFilesAndLinesAndTheFindingsFigure) {
  Show(fmt::format("report {}", kGuest));
  EXPECT_THAT(TextOf("#findings"),
              HasSubstr("16.2 MiB of it is still held from SaveInvoice (billing.cc:58)"));
  const Element frame = {"g.frame", "SaveInvoice"};
  EXPECT_EQ(TextOf({"g.frame div", "SaveInvoice"}), "SaveInvoice (billing.cc:58)");
  browser().Hover(PointOn(frame));
  EXPECT_THAT(TextOf({".flame .details", "SaveInvoice"}),
              ContainsRegex(R"(:58\): 16.2 MiB, [0-9.]+%, in .*billing.cc:58 of )"));

  Click(".flame:last-of-type input");
  browser().Type("billing.cc:58");
  EXPECT_THAT(TextOf(".flame:last-of-type .details"), HasSubstr("Matches: 16.2 MiB"));
}

TEST_F(PageCharts, AFindingTellsWhyItsFlameGraphHasMore) {
  const auto holds = [](double seconds, double size) {
    return TextEvent(TextTime(seconds), 7,
                     fmt::format("rss_stat {{ member: 1 size: {:.0f} }}", size * (1 << 20)));
  };
  Write("t",
        EncodeTrace(TextProcess(7, "billing") + holds(1, 1) + holds(2, 58.5) + holds(9, 58.5) + R"(
      packet { timestamp: 2000000000
        interned_data { function_names { iid: 1 str: "Save" } frames { iid: 1 function_name_id: 1 }
                        callstacks { iid: 1 frame_ids: 1 } }
        profile_packet { process_dumps { pid: 7
          samples { callstack_id: 1 self_allocated: 61027123 alloc_count: 1000 } } } })"));
  Show("report t");
  EXPECT_THAT(TextOf("#findings"),
              HasSubstr("57.5 MiB of it is still held from Save. The samples put it at 58.2 MiB."));
  EXPECT_THAT(TextOf(".flame figcaption"), HasSubstr("58.2 MiB, as estimated from samples"));
}

}  // namespace
}  // namespace tracerd
