// The pages that are about several recordings: a folder's, and that of `diff`.

#include <fmt/format.h>

#include "test/history_maker.h"
#include "test/page/page_fixture.h"
#include "test/proto_view.h"
#include "test/series_packets.h"

namespace tracerd {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class PageOverviews : public PageTest {
 protected:
  // A recording of `-- make`, which takes so many MiB and succeeds.
  void WriteBuild(const std::string& name, int64_t size) const {
    Write(name,
          EncodeTrace(MadeRecording{name, 1}.Head() +
                      TextOwn(1, "subject { command: 'make' command_pid: 7 }") +
                      TextProcess(7, "make") +
                      TextEvent(TextTime(2), 7,
                                fmt::format("rss_stat {{ member: 1 size: {} }}", size << 20)) +
                      TextOwn(3, "subject { command_exit_status: 0 }") + MadeRecording::Tail(3)));
  }

  void ShowFolder() {
    WriteBuild("runs/a-build", 100);
    WriteBuild("runs/b-build", 120);
    Sh(fmt::format("cp {} {} runs", kGuest, kTwoWriters));
    Show("report runs");
  }
};

TEST_F(PageOverviews, AFolderLeadsWithItsKillsAndSortsByGravity) {
  ShowFolder();
  EXPECT_EQ(TextOf("h1"), "Memory report runs");
  EXPECT_THAT(TextOf("#findings li"), HasSubstr("was killed for memory"));
  EXPECT_THAT(TextOf("#findings li + li"), HasSubstr("was killed for memory"));
  EXPECT_THAT(TextOf("#findings"), HasSubstr("make was measured on 2 of 3 hosts"));
  Click({"th button", "gravity"});
  EXPECT_EQ(
      browser().Evaluate(R"([...new Set([...document.querySelectorAll('td[data-heading=gravity]')]
                                  .map((cell) => cell.innerText))].join())"),
      "fatal,serious,warning,answer,notice");
}

TEST_F(PageOverviews, EachRecordingLeadsToItsOwnReportInTheSameFile) {
  ShowFolder();
  Click({"#findings a", "guest"});
  EXPECT_EQ(TextOf("h1"), "Memory report runs/guest.pftrace");
  EXPECT_GT(MebibytesDrawnAt(4), 100);
  EXPECT_THAT(TextOf(".flame:last-of-type"), HasSubstr("SaveInvoice"));
  Click({"a", "Back"});
  Click({"section:last-of-type a", "b-build"});
  EXPECT_THAT(TextOf("#findings"), StartsWith("The total of make peaked at 120.0 MiB"));
  EXPECT_EQ(browser().Evaluate("scrollY"), 0);
  browser().Evaluate(
      "new Promise((done) => (addEventListener('hashchange', () => done()), history.back()))");
  EXPECT_EQ(TextOf("h1"), "Memory report runs");
}

TEST_F(PageOverviews, ADiffSaysThatItHasPassedAndLeadsToBothReports) {
  WriteBuild("old", 2048);
  WriteBuild("new", 2058);
  constexpr const char* kVerdict =
      "Passed: neither a program nor the total grew by more than 20.0 MiB.";
  EXPECT_THAT(Show("diff old new --fail-above 20mb"), EndsWith(kVerdict));
  EXPECT_EQ(TextOf("h1"), "Memory before and after old and new");
  EXPECT_THAT(TextOf("#findings"),
              AllOf(StartsWith(kVerdict),
                    HasSubstr("make peaked at 2,058.0 MiB, which is 10.0 MiB more than before.")));
  Click({"a", "Before"});
  EXPECT_THAT(TextOf("#findings"), HasSubstr("peaked at 2048.0 MiB"));
}

TEST_F(PageOverviews, ADiffThatFailsStillHasItsPage) {
  WriteBuild("old", 100);
  WriteBuild("new", 130);
  const Outcome outcome = Try("tracerq diff old new --fail-above 20mb -o page.html");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, Not(HasSubstr("Passed")));
  browser().Open(Path("page.html"), Browser::Device::kDesktop);
  EXPECT_THAT(TextOf("#findings .grave"), StartsWith("Failed: make grew by 30.0 MiB at its peak"));
  EXPECT_THAT(Sh("fails tracerq diff old new -o new 2>&1"), HasSubstr("another name"));
}

TEST_F(PageOverviews, EveryGateSaysThatItHasPassedButNotInJson) {
  WriteBuild("a", 1030);
  WriteBuild("b", 100);
  EXPECT_THAT(Sh("tracerq report a --fail-above 2gb --fail-on leak"),
              EndsWith("Passed: the total peaked at 1,030.0 MiB, which is within 2,048.0 MiB, and "
                       "there is no leak."));
  EXPECT_THAT(Sh("tracerq report a b --fail-above 2gb"), EndsWith("2 recordings met the gate."));
  EXPECT_THAT(Try("tracerq report a --fail-above 1gb").err,
              HasSubstr("at 1,030.0 MiB, which is more than 1,024.0 MiB"));
  EXPECT_THAT(Sh("tracerq diff a a"), Not(HasSubstr("Passed")));
  EXPECT_EQ(Sh("tracerq diff a a --fail-above 1mb --format json"), "[]");
}

TEST_F(PageOverviews, TwoHistoriesHaveADiffThatIsAsPrivateAsEither) {
  for (const auto& [name, size] : {std::pair("old", 300), {"new", 500}}) {
    history::HistoryMaker maker(Path(name));
    maker.SetProgram("worker", size);
    maker.Pass(kMinute);
  }
  Sh("chmod -R a+rX old");
  Show("diff old new");
  EXPECT_EQ(TextOf("#findings"), "worker held 200.0 MiB more at its peak.");
  EXPECT_EQ(Sh("stat -c %a page.html"), "600");
  EXPECT_THAT(Sh("fails tracerq diff old new -o new/history.db 2>&1"), HasSubstr("another name"));
}

}  // namespace
}  // namespace tracerd
