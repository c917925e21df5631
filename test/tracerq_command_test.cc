// tracerq's command line.

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "test/or_throw.h"
#include "test/proto_view.h"
#include "test/shell_fixture.h"

namespace tracerd {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class TracerqTest : public ShellTest {
 protected:
  void SetUp() override {
    ShellTest::SetUp();
    WriteTrace("t", 64);
  }

  // One process, with a name that is out to do harm, grows to so many MiB.
  void WriteTrace(const std::string& name, int64_t mebibytes) const {
    // Reports show the kernel's name for a process up to a "=", and little of a command line.
    std::string text = R"(packet { process_tree { processes { pid: 7 cmdline_is_comm: true
        cmdline: '+\"a,\n\033[2J\377</script><img onerror src=x>' } } })";
    for (int64_t step = 1; step <= 64; ++step)
      text += TextEvent(step * 100'000'000, 7,
                        fmt::format("rss_stat {{ member: 1 size: {} }}", mebibytes * step << 14));
    Write(name, EncodeTrace(text));
  }
};

TEST_F(TracerqTest, EachFormatKeepsNumbersExact) {
  const std::string query = " t \"select 9007199254740993 n, null m, 'a,b' s\"";
  EXPECT_EQ(Sh("tracerq query --format csv" + query + " | tr -d '\\r'"),
            "n,m,s\n9007199254740993,,\"a,b\"");
  EXPECT_EQ(nlohmann::json::parse(Sh("tracerq query --format json" + query)).dump(),
            R"([{"m":null,"n":9007199254740993,"s":"a,b"}])");
  EXPECT_THAT(Sh("tracerq query" + query), testing::ContainsRegex("9007199254740993 .* a,b"));
}

TEST_F(TracerqTest, ANameStaysTextEverywhere) {
  const std::string query = " t 'select name from process where pid = 7'";
  // `diff` names only what has changed, and `text` only what is in an event.
  WriteTrace("after", 96);
  Write("marker", EncodeTrace(TextEvent(1, 7, R"(print { buf: '\033[2J\377 onerror' })")));
  for (const std::string& command :
       std::vector<std::string>{"query" + query, "query --format json" + query, "text marker",
                                "report t", "diff t after"}) {
    EXPECT_THAT(Sh("tracerq " + command),
                AllOf(HasSubstr("onerror"), Not(HasSubstr("\033")), Not(HasSubstr("\377"))))
        << command;
  }
  EXPECT_TRUE(nlohmann::json::accept(Sh("tracerq query --format json" + query)));
  EXPECT_TRUE(nlohmann::json::accept(Sh("tracerq report --format json t")));
  EXPECT_THAT(Sh("tracerq query --format csv" + query), HasSubstr("\"'+\"\"a,"));
  EXPECT_THAT(Sh("tracerq query --format csv t \"select '=a' as name\""), HasSubstr("'=a"));
}

TEST_F(TracerqTest, AnErrorPointsAtTheSpot) {
  const Outcome outcome = Try("printf 'select 1;\\nselect nme from process' | tracerq query t");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("no such column: nme"),
                                 HasSubstr("select nme from process\n"), HasSubstr("       ^")));
}

TEST_F(TracerqTest, ThePromptGoesOnAfterAnErrorAndKeepsHistory) {
  Write("typed", "selec;\n.tables\n.schema sched\nselect 6 *\n7;\n.quit\n");
  EXPECT_THAT(Sh("HOME=$PWD script -qec 'tracerq query t' /dev/null <typed"),
              AllOf(HasSubstr("syntax error"), HasSubstr("kmem/rss_stat"), HasSubstr("end_state"),
                    HasSubstr("42")));
  EXPECT_THAT(Read(".tracerq_history"), HasSubstr(".tables"));
}

TEST_F(TracerqTest, ACutOrGzippedTraceOpensAndAnotherFileDoesNot) {
  EXPECT_EQ(Sh("gzip <t | tracerq query --format csv - 'select count(*) from counter' | tail -1"),
            "64");
  const Outcome cut = Try("head -c -3 t >cut; tracerq info cut");
  EXPECT_EQ(cut.status, 0);
  EXPECT_THAT(cut.err, HasSubstr("warning"));
  const Outcome other = Try("echo hello >other; tracerq info other");
  EXPECT_EQ(other.status, 1);
  EXPECT_THAT(other.err, HasSubstr("not a trace"));
}

TEST_F(TracerqTest, InfoSaysWhatItSkipped) {
  // Packets of sequence 1, with an empty message in field 11, or in field 1000.
  const std::string track_event("\x0a\x04\x50\x01\x5a\x00", 6);
  const std::string unheard_of("\x0a\x05\x50\x01\xc2\x3e\x00", 7);
  Write("chrome", track_event + track_event + unheard_of);
  EXPECT_THAT(Sh("tracerq info chrome"),
              testing::EndsWith("nothing of what was read\n\n"
                                "Skipped, since tracerq does not read them\n"
                                "  packets of track events, from Chrome or Perfetto's SDK: 2\n"
                                "  packets with field 1000 of TracePacket: 1"));
  Write("tour", OrThrow(ReadFile("test/data/format-1.pftrace")));
  EXPECT_THAT(Sh("tracerq info tour"), Not(HasSubstr("Skipped")));
}

TEST_F(TracerqTest, DiffFailsAboveItsLimit) {
  WriteTrace("after", 96);
  EXPECT_EQ(Try("tracerq diff t after --fail-above 31mb").status, 1);
  EXPECT_EQ(Try("tracerq diff t after --fail-above 33mb").status, 0);
}

TEST(Compatibility, FormatVersionOneOpensWhole) {
  const QueryableTrace trace = QueryableTrace::FromFile("test/data/format-1.pftrace");
  EXPECT_EQ(trace.Troubles(), "");
  EXPECT_EQ(trace.Rows("select int_value from metadata where name = 'tracerd_format_version'"),
            "1");
  EXPECT_EQ(trace.Rows("select count(*), count(distinct name) from ftrace_event"), "4573 17");
  EXPECT_EQ(trace.Rows("select comm, pid, anon_rss from \"oom/mark_victim\""), "hog 217 3968");
  EXPECT_EQ(trace.Rows("select dur from slice where name = 'mali_KCPU_CQS_WAIT'"), "52163266");
}

TEST(Compatibility, ATraceOfTheSecondReleaseOpensWhole) {
  const QueryableTrace trace = QueryableTrace::FromFile("test/releases/0.2.0/guest.pftrace");
  EXPECT_EQ(trace.Troubles(), "");
  EXPECT_EQ(trace.Rows("select count(*) from ftrace_event"), "1074");
  EXPECT_EQ(
      trace.Rows("select pid, path, limit_size, anon_size from kill join process using (upid) "
                 "join cgroup on cgroup.id = kill.cgroup_id"),
      "300 /shop.service 16777216 16515072");
  EXPECT_EQ(trace.Rows("select max(size) >> 20 from memory_inventory where name = 'frames'"), "40");
  EXPECT_EQ(trace.Rows("select kind, sum(size) from memory_site group by kind"),
            "kernel 12697600; pages 61079552");
  EXPECT_EQ(trace.Rows("select count(*) from page_sample"), "43");
  EXPECT_EQ(trace.Rows("select count(*) from perf_sample"), "1");
}

}  // namespace
}  // namespace tracerd
