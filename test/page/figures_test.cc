// The figures and the words on one page agree with each other.

#include <fmt/format.h>

#include "test/memory_packets.h"
#include "test/page/page_fixture.h"
#include "test/proto_view.h"

namespace tracerd {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class PageFigures : public PageTest {
 protected:
  static Element Section(const std::string& title) { return {"section", title}; }

  // Shared memory grows to 400 MiB, of which one file has 390.
  void WriteTmpfs(const std::string& name) const {
    Write(name,
          EncodeTrace(TextMeminfo(1, {{"MEM_FREE", 900}, {"SHMEM", 10}, {"ANON_PAGES", 80}}) +
                      TextMeminfo(9, {{"MEM_FREE", 500}, {"SHMEM", 400}, {"ANON_PAGES", 70}}) +
                      TextInventory(9, TextItem("TMPFS_FILE", "/<img src=x>", 390))));
  }
};

TEST_F(PageFigures, ATableSortsAndItsRowsOpen) {
  WriteTmpfs("t");
  Show("report t");
  Click({"th button", "start"});
  EXPECT_THAT(TextOf("tbody"), StartsWith("free"));
  Click({"td button", "shmem"});
  EXPECT_THAT(TextOf(".opened"), HasSubstr("/<img src=x>"));
  EXPECT_EQ(browser().Evaluate("document.images.length"), 0);
}

TEST_F(PageFigures, OwnersAndPartsAddUp) {
  Show(fmt::format("report {}", kGuest));
  Click({"td button", "slab_unreclaimable"});
  EXPECT_THAT(TextOf(".opened tfoot"),
              testing::ContainsRegex(R"(^\(others\) .* in all 22.5 MiB 12.2 MiB$)"));
  // Each is rounded to a tenth.
  EXPECT_NEAR(browser()
                  .Evaluate(R"(((table) => {
    const column = [...table.rows[0].cells].findIndex((cell) => cell.innerText === 'size');
    const sizeOf = ({innerText}) => parseFloat(innerText) / (innerText.endsWith('KiB') ? 1024 : 1);
    return [...table.rows].slice(1, -1).reduce((sum, row) => sum + sizeOf(row.cells[column]), 0);
  })(document.querySelector('.opened table')))")
                  .get<double>(),
              22.5, 0.3);
  Click({"td button", "slab_unreclaimable"});
  Click({"td button", "/bin/tracerd"});
  EXPECT_THAT(TextOf(".opened"), StartsWith("part "));
}

TEST_F(PageFigures, ATableThatIsCutShortSaysSo) {
  std::string text;
  for (int pid = 1; pid <= 236; ++pid)
    text += TextEvent(pid, pid, fmt::format("rss_stat {{ member: 1 size: {} }}", pid << 12));
  Write("t", EncodeTrace(text));
  Show("report t");
  EXPECT_THAT(TextOf(Section("Processes by peak")), HasSubstr("These are 10 of 236 processes."));
  Show("report t --process 7");
  EXPECT_THAT(TextOf("main"), Not(HasSubstr("These are")));
}

TEST_F(PageFigures, TheProgramsOfATotalAddUp) {
  std::string text;
  for (int pid = 1; pid <= 20; ++pid)
    text += TextProcess(pid, fmt::format("tool{:c}", 'a' + pid)) +
            TextEvent(pid, pid, "rss_stat { member: 1 size: 10485760 }");
  Write("t", EncodeTrace(text));
  Show("report t --process 'tool*'");
  EXPECT_THAT(TextOf({"tbody", "(total)"}), StartsWith("(total) 200.0 MiB"));
  EXPECT_THAT(TextOf({"tbody", "(others)"}), StartsWith("(others) 50.0 MiB 25 5"));
  EXPECT_THAT(TextOf("#findings"), Not(HasSubstr("(others)")));
}

TEST_F(PageFigures, AChangeOfAMebibyteShowsInGibibytes) {
  const auto poll = [](double seconds, int64_t anon) {
    return TextMeminfo(seconds,
                       {{"MEM_TOTAL", 32768}, {"MEM_FREE", 32768 - anon}, {"ANON_PAGES", anon}});
  };
  Write("t", EncodeTrace(poll(1, 20480) + poll(9, 20481)));
  Show("report t");
  EXPECT_THAT(TextOf({"tbody", "anon"}), StartsWith("anon 20,480.0 MiB 20,481.0 MiB 1.0 MiB"));
  browser().Hover(PointAt(7.9));
  EXPECT_THAT(TextOf(".legend"), HasSubstr("anon 20,481.0 MiB"));
}

TEST_F(PageFigures, GrowthAboveAPeakIsExplained) {
  Show(fmt::format("report {}", kTwoWriters));
  EXPECT_THAT(TextOf(Section("Each includes")), HasSubstr("Its growth has both"));
}

TEST_F(PageFigures, ACaptionTellsOnlyOfColumnsThatAreThere) {
  Show(fmt::format("report {}", kGuest));
  EXPECT_THAT(TextOf(Section("Processes by peak")), HasSubstr("PSS is the highest"));
  Show(fmt::format("report {} --process shop", kGuest));
  EXPECT_THAT(TextOf(Section("Processes by peak")), Not(HasSubstr("PSS")));
  WriteTmpfs("t");
  Show("report t");
  EXPECT_THAT(TextOf(Section("Memory by kind")),
              AllOf(HasSubstr("Open a kind"), Not(HasSubstr("an error"))));
}

TEST_F(PageFigures, BackticksBecomeCode) {
  Show(fmt::format("report {}", kGuest));
  EXPECT_THAT(TextOf("main"), Not(HasSubstr("`")));
  EXPECT_EQ(TextOf("#findings code"), "frames");
  EXPECT_EQ(TextOf("td code"), "frames");
}

TEST_F(PageFigures, APageNamesItsTraceAndItsDevice) {
  Write("<pixel>.pftrace", EncodeTrace(R"(packet { system_info { utsname { machine: 'aarch64' }
      android_build_fingerprint: 'acme/phone:14' num_cpus: 8 } })" +
                                       TextMeminfo(1, {{"MEM_FREE", 900}})));
  Show("report '<pixel>.pftrace'");
  EXPECT_EQ(browser().Evaluate("document.title"), "Memory report: <pixel>.pftrace");
  EXPECT_THAT(TextOf("h1"), EndsWith(" <pixel>.pftrace"));
  EXPECT_THAT(TextOf("main"), HasSubstr("acme/phone:14, aarch64, 8 CPUs"));
}

}  // namespace
}  // namespace tracerd
