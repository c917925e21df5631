// tracerq's text on terminals of several widths, and without one.

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "analysis/text/display_text.h"
#include "base/strings.h"
#include "test/memory_packets.h"
#include "test/proto_view.h"
#include "test/shell_fixture.h"

namespace tracerd {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class TerminalText : public ShellTest {
 protected:
  void SetUp() override {
    ShellTest::SetUp();
    Sh(R"(cp -rL $PROJECT/test/data/{two-writers,writeback-kill}.pftrace .
          mkdir folder; cp *.pftrace folder)");
  }

  static int WidestLine(std::string_view text) {
    int widest = 0;
    for (const std::string_view line : Split(text, "\r\n"))
      widest = std::max(widest, DisplayWidth(line));
    return widest;
  }

  // All that reaches a terminal of that width.
  std::string OnTerminal(int width, const std::string& command) const {
    Write("command.sh", fmt::format("stty cols {}\n{}", width, command));
    return Sh("env -u COLUMNS TERM=xterm script -qec 'sh command.sh' /dev/null | tr -d '\\r'");
  }
};

TEST_F(TerminalText, EveryCommandFitsItsWidth) {
  for (const char* command :
       {"report two-writers.pftrace", "report --all two-writers.pftrace", "report --all folder",
        "now writeback-kill.pftrace", "now --all writeback-kill.pftrace", "info folder",
        "diff two-writers.pftrace writeback-kill.pftrace"}) {
    SCOPED_TRACE(command);
    EXPECT_LE(WidestLine(OnTerminal(60, fmt::format("tracerq {}", command))), 60);
    EXPECT_LE(WidestLine(Sh(fmt::format("COLUMNS=80 tracerq {}", command))), 80);
    EXPECT_LE(WidestLine(Sh(fmt::format("env -u COLUMNS tracerq {}", command))), 120);
  }
  EXPECT_GT(WidestLine(OnTerminal(200, "tracerq report two-writers.pftrace")), 180);
}

TEST_F(TerminalText, AReportIsAScreenfulThatNamesTheRest) {
  const std::string text = Sh("COLUMNS=120 tracerq report two-writers.pftrace");
  EXPECT_LE(std::ranges::count(text, '\n'), 24) << text;
  EXPECT_THAT(text, AllOf(HasSubstr("\nFindings\n  - /shop.service reached its 100.0 MiB limit"),
                          HasSubstr("more rows: --all)"), HasSubstr("; Memory by kind; ")));
}

TEST_F(TerminalText, ALongDiffKeepsItsTotalAndCountsTheRest) {
  std::string text;
  for (int pid = 1; pid <= 15; ++pid) {
    text += fmt::format(
        "packet {{ process_tree {{ processes {{ pid: {0} cmdline: 'app{0}' }} }} }}", pid);
    text += TextEvent(pid, pid, fmt::format("rss_stat {{ member: 1 size: {} }}", pid << 20));
  }
  Write("after", EncodeTrace(text));
  Write("before", EncodeTrace(TextEvent(1, 7, "print { buf: '-' }")));
  EXPECT_THAT(Sh("tracerq diff before after"),
              testing::ContainsRegex("app6 [^\n]*\n +.total.[^\n]*\n +.5 more rows: --all."));
  EXPECT_THAT(Sh("tracerq diff before after --all"), HasSubstr("app1 "));
}

TEST_F(TerminalText, AllHasEveryRowOfTheJson) {
  const std::string text = Sh("tracerq report --all two-writers.pftrace");
  const auto json = nlohmann::json::parse(Sh("tracerq report --format json two-writers.pftrace"));
  ASSERT_GT(json.at("sections").size(), 5);
  for (const nlohmann::json& section : json.at("sections")) {
    const size_t start = text.find("\n" + section.at("title").get<std::string>() + "\n");
    ASSERT_NE(start, std::string::npos) << section.at("title");
    const std::string table = text.substr(start, text.find("\n\n", start) - start);
    // A title and a line of headings.
    EXPECT_EQ(Split(table, "\n").size(), section.at("rows").size() + 2) << table;
  }
}

TEST_F(TerminalText, AQueryFitsATerminalAndKeepsItsLinesInAPipe) {
  const std::string query =
      R"(tracerq query two-writers.pftrace "select printf('%.200c', 'Q') a, 1234567890 b")";
  const std::string fitted = OnTerminal(60, query);
  EXPECT_EQ(WidestLine(fitted), 60);
  EXPECT_EQ(std::ranges::count(fitted, 'Q'), 200);
  EXPECT_THAT(fitted, HasSubstr("1234567890"));
  EXPECT_LE(WidestLine(OnTerminal(60, "tracerq query two-writers.pftrace '.schema process'")), 60);
  EXPECT_THAT(Sh("COLUMNS=60 " + query), HasSubstr(std::string(200, 'Q') + "  1234567890"));
  EXPECT_EQ(Sh(R"(tracerq query two-writers.pftrace "select '日本' a, 'x' b")"),
            "a     b\n----  -\n日本  x");
}

TEST_F(TerminalText, NoNameReversesItsLine) {
  constexpr std::string_view kName = R"(a\342\200\256b\342\201\247c)";
  std::string text = fmt::format(
      "packet {{ process_tree {{ processes {{ pid: 7 cmdline_is_comm: true cmdline: '{}' }} }} }}",
      kName);
  for (int64_t step = 1; step <= 64; ++step)
    text += TextEvent(step * 100'000'000, 7,
                      fmt::format("rss_stat {{ member: 1 size: {} }}", step << 20));
  Write("t", EncodeTrace(text +
                         TextEvent(7'000'000'000, 7, fmt::format("print {{ buf: '{}' }}", kName))));
  Write("empty", EncodeTrace(TextEvent(1, 7, "print { buf: '-' }")));
  for (const char* command :
       {"report t", "report --all t", "diff empty t", "text t",
        "query t 'select name from process'", "query --format csv t 'select name from process'"}) {
    EXPECT_THAT(OnTerminal(200, fmt::format("tracerq {}", command)),
                AllOf(HasSubstr(R"(a\xe2\x80\xaeb\xe2\x81\xa7c)"), Not(HasSubstr("\xe2"))))
        << command;
  }
  EXPECT_THAT(Sh("tracerq query --format json t 'select name from process'"),
              HasSubstr(R"(a\u202eb\u2067c)"));
}

// strace makes each opening of the file slow.
TEST_F(TerminalText, ALongLoadShowsItsProgressOnlyOnATerminal) {
  const std::string slowly =
      "strace -f -o /dev/null -P $PWD/two-writers.pftrace -e inject=openat:delay_enter=1s "
      "tracerq info $PWD/two-writers.pftrace";
  EXPECT_THAT(OnTerminal(80, slowly), testing::ContainsRegex("ing: [0-9]+ s\x1b\\[K\x1b\\[K"));
  EXPECT_EQ(OnTerminal(80, slowly + " 2>&1 >/dev/null | cat"), "");
}

}  // namespace
}  // namespace tracerd
