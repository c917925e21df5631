// tracerq on directories, series and fleets, and its tables in other tools' formats.

#include <fmt/format.h>

#include "test/proto_view.h"
#include "test/series_packets.h"
#include "test/shell_fixture.h"

namespace tracerd {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr const char* kCount = " 'select count(*) n from ftrace_event'";

class ManyTest : public ShellTest {
 protected:
  // Four minutes from 01:00 UTC, in which `api` leaks. It has an event in each second, and loses
  // five in each minute.
  void SetUp() override {
    ShellTest::SetUp();
    for (int minute = 0; minute < 4; ++minute)
      Write(fmt::format("a/mem.{}.pftrace", minute + 1), Minute({"a", 3600}, minute));
  }

  static std::string Minute(const MadeRecording& recording, int minute) {
    const double from = recording.start + 60 * minute;
    std::string text = recording.Head(minute == 0 ? 0 : from) + TextProcess(7, "api");
    if (minute != 0)
      text += TextOwn(0, fmt::format("earlier_loss {{ cause: 1 events: {} }}", 5 * minute));
    for (int second = 0; second < 60; ++second) {
      text += TextEvent(
          TextTime(from + second + 0.5), 7,
          fmt::format("rss_stat {{ member: 1 size: {} }}", (100 + 60 * minute + second) << 20));
    }
    text += TextOwn(0, fmt::format("loss {{ cause: 1 events: {} }}", 5 * (minute + 1)));
    return EncodeTrace(text + MadeRecording::Tail(from + 60));
  }

  // Its rows, without the line of names.
  std::string Rows(const std::string& arguments) const {
    return Sh("tracerq query --format csv " + arguments + " >rows; tail -n +2 rows");
  }
};

TEST_F(ManyTest, ASeriesIsOneTraceWithEachEventAndLossOnce) {
  const std::string sql =
      " \"select count(*), trace_dur() / 1e9, (select sum(value) from stats where severity = "
      "'data_loss') from ftrace_event\"";
  Sh("cat a/*.{3,1,4,2}.pftrace >shuffled; cp -r a copied; cp a/mem.2.pftrace copied/again;"
     "gzip copied/mem.3.pftrace; ln -s . copied/loop; echo note >copied/.hidden");
  for (const std::string name : {"a", "'a/mem.*'", "shuffled", "copied", "- <shuffled"})
    EXPECT_EQ(Rows(name + sql), "240,240,20") << name;
  EXPECT_THAT(Sh("tracerq report a/*"), HasSubstr("api (pid 7) looks like a leak"));
  EXPECT_THAT(Sh("tracerq info a a/mem.1.pftrace"), StartsWith("Files      4\n"));
  EXPECT_EQ(Sh("tracerq text a | wc -l"), "240");
  EXPECT_THAT(Sh("tracerq diff a shuffled"), HasSubstr("Before  240.0 s"));
}

TEST_F(ManyTest, AnExportReplacesNothingKeepsAGapAndIsNoPartOfItsOriginal) {
  Sh("rm a/mem.2.pftrace; tracerq export --format perfetto a -o cut; cp a/mem.1.pftrace first");
  EXPECT_THAT(Sh("tracerq info cut"), HasSubstr("stretches of unknown length lost"));
  for (const std::string format : {"sqlite", "perfetto"})
    EXPECT_THAT(Try("tracerq export --format " + format + " -o a/*").err,
                HasSubstr("is a recording"));
  EXPECT_THAT(Try("tracerq report - -o first <first").err, HasSubstr("the trace itself"));
  Sh("cmp first a/mem.1.pftrace; mkdir both; cp first both");
  Sh("tracerq export --format perfetto first -o both/whole");
  EXPECT_EQ(Rows(std::string("both") + kCount), "both/first,a,60\nboth/whole,a,60");
}

TEST_F(ManyTest, AFileThatEndsWithinItsHeadIsSkippedAndLeavesOneSeries) {
  Sh("truncate -s 24 a/mem.2.pftrace");
  const Outcome outcome = Try(std::string("tracerq query --format csv a") + kCount);
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.err, HasSubstr("mem.2.pftrace is cut off before its first event"));
  EXPECT_THAT(outcome.out, StartsWith("n\n180"));
}

TEST_F(ManyTest, ATurnWhoseEndWasLostDoesNotLastIntoALaterStretch) {
  const auto to = [](double seconds, int prev, int next) {
    return TextEvent(TextTime(seconds), prev,
                     fmt::format("sched_switch {{ prev_pid: {} next_pid: {} }}", prev, next));
  };
  Write("lossy", EncodeTrace(to(1, 0, 5) + to(2, 6, 7) + TextEvent(TextTime(9), 7, "print {}")));
  EXPECT_EQ(Rows("lossy --from 4s 'select tid from sched join thread using (utid)'"), "7");
}

TEST_F(ManyTest, TextsPagesAndArchivesThatWereJoinedStayApart) {
  Sh(R"sh(tracerq text a >bare; (printf '# tracer: nop\n#\n'; cat bare) >one; head -n 12 one >ten
    page() { printf '<html>\n<script class="trace-data">\n'; cat $1; printf '</script>\n</html>\n'; }
    page one >one.html; page ten >ten.html; zip -q one.zip one; zip -q ten.zip ten)sh");
  for (const std::string join :
       {"cat one ten", R"(cat one; printf '\xef\xbb\xbf'; cat ten)", "head -c -1 one; cat ten",
        R"(cat one; printf 'version = 6\ncpus=1\n'; head -n 10 bare)", "tracerq text one ten",
        "cat one.html ten.html", "cat one.html ten", "cat one.zip ten.zip"}) {
    const Outcome outcome = Try("(" + join + ") >two; tracerq query --format csv two" + kCount);
    EXPECT_EQ(outcome.out + outcome.err, "trace,host,n\ntwo#1,,240\ntwo#2,,10\n") << join;
  }
  Sh(R"sh(cat bare bare >headless; cat one ten >two; zip -q two.zip two
    printf 'a-1 [0] 1.0: tracing_mark_write: my\ncpus=4\na-1 [0] 2.0: tracing_mark_write: x\n' >marker)sh");
  EXPECT_THAT(Try("tracerq info headless").err, HasSubstr("a second trace may begin at line 241"));
  EXPECT_THAT(Try("tracerq info two.zip").err, HasSubstr("holds several traces"));
  EXPECT_EQ(Rows(std::string("marker") + kCount), "2");
}

TEST_F(ManyTest, AForgottenOutputNameReplacesNoTrace) {
  Sh(R"sh(tracerq text a >text; zip -q text.zip text
    (printf '<html>\n<script class="trace-data">\n'; cat text) >page; cp a/mem.1.pftrace own
    iconv -t utf-16 page >windows)sh");
  for (const std::string name : {"own", "text", "text.zip", "page", "windows"}) {
    for (const std::string command : {"report", "export --format sqlite"})
      EXPECT_THAT(Try("tracerq " + command + " -o " + name + " a").err,
                  HasSubstr("is a recording"));
  }
}

TEST_F(ManyTest, AGapIsALoss) {
  Sh("rm a/mem.2.pftrace");
  const char* const gap = "seconds that no file covers, before mem.3.pftrace: 60";
  EXPECT_THAT(Sh("tracerq report a"), HasSubstr(gap));
  EXPECT_THAT(Sh("tracerq info a"), HasSubstr(gap));
  EXPECT_THAT(Sh("tracerq report a --from 2026-12-27T01:01:30Z"), HasSubstr(gap));
  EXPECT_THAT(Sh("tracerq report a --to 2026-12-27T01:01:30Z"), HasSubstr("after mem.1.pftrace"));
  EXPECT_THAT(Sh("tracerq report --all a --from 2026-12-27T01:02:30Z"),
              Not(HasSubstr("no file covers")));
  EXPECT_THAT(Try("tracerq text a --from 2026-12-27T01:01:10Z --to 2026-12-27T01:01:20Z").err,
              HasSubstr("gap from 2026-12-27T01:01:00.000Z to 2026-12-27T01:02:00.000Z"));
}

TEST_F(ManyTest, ACutFileCostsOnlyItsOwnEnd) {
  Write("other", Minute({"b", 3600}, 0));
  Sh("truncate -s -45 a/mem.2.pftrace; cat a/mem.2.pftrace other >joined");
  const std::string alone = Rows(std::string("a/mem.2.pftrace") + kCount);
  EXPECT_EQ(Rows(std::string("a") + kCount), std::to_string(180 + std::stoi(alone)));
  EXPECT_EQ(Rows(std::string("joined") + kCount),
            fmt::format("joined#1,a,{}\njoined#2,b,60", alone));
}

TEST_F(ManyTest, DatesChooseFilesAndRows) {
  const std::string sql =
      " \"select count(*), wall_time(min(ts)), (select int_value from metadata where name = "
      "'trace_files'), (select count(*) from \\\"kmem/rss_stat\\\") from ftrace_event\"";
  const std::string expected = "40,2026-12-27T01:01:30.500Z,2,40";
  EXPECT_EQ(Rows("a --from 2026-12-27T01:01:30Z --to 2026-12-27T01:02:10.250Z" + sql), expected);
  EXPECT_EQ(Rows("a --from 2026-12-27T03:01:30+02:00 --to '2026-12-26 20:02:10-0500'" + sql),
            expected);
  EXPECT_EQ(Sh("TZ=EET-2 tracerq text a --from '2026-12-27 03:03' | wc -l"), "60");
  EXPECT_EQ(Sh("tracerq text a --from 50s --to 70s | wc -l"), "20");

  const Outcome outside = Try("tracerq report a --from 2026-12-28T00:00Z");
  EXPECT_EQ(outside.status, 1);
  EXPECT_THAT(outside.err, HasSubstr("2026-12-27T01:00:00.000Z to 2026-12-27T01:04:00.000Z"));
  for (const std::string times : {"--from 2026-02-30", "--from 2026-12-27T25:00",
                                  "--from 2026-12-27 --to 5s", "--from 2026-12-27 --to 2026-12-26"})
    EXPECT_EQ(Try("tracerq report a " + times).status, 2) << times;
}

TEST_F(ManyTest, DatesSpareTheOtherFilesOfASeriesThatTracerdNumbered) {
  for (int minute = 4; minute < 17; ++minute)
    Write(fmt::format("a/mem.{}.pftrace", minute + 1), Minute({"a", 3600}, minute));
  // Either is skipped with an error, if it is opened.
  Sh("echo nonsense | tee a/mem.{2,15}.pftrace");
  const std::string query = "a --from 2026-12-27T01:07:30Z --to 2026-12-27T01:10:00Z";
  EXPECT_EQ(Try("tracerq query " + query + kCount).status, 3);
  Sh("touch a/.mem.NNNN.pftrace.list");
  EXPECT_EQ(Rows(query + kCount), "150");

  // Where the numbers go on from another recording's, they say nothing of the time.
  for (int minute = 0; minute < 9; ++minute)
    Write(fmt::format("a/mem.{}.pftrace", minute + 18), Minute({"b", 3600}, minute));
  EXPECT_THAT(Try("tracerq query --format csv " + query + kCount).out,
              AllOf(HasSubstr(",a,150\n"), HasSubstr(",b,90\n")));
}

TEST_F(ManyTest, APageAmongTheTracesIsPassedOver) {
  Sh("tracerq report a -o a/page.html; tracerq report a -o a/page.html; tracerq info a");
  EXPECT_EQ(Try("tracerq info a/page.html").status, 1);
}

TEST_F(ManyTest, MachinesThatShareANameAreCountedApart) {
  const auto write_leak = [&](const std::string& name, const MadeRecording& recording) {
    Write("f/" + name, Minute(recording, 0) + Minute(recording, 1) + Minute(recording, 2));
  };
  write_leak("x", {"x", 3600});
  write_leak("y", {"y", 3600});
  write_leak("y-next-day", {"y", 3600, 1});
  EXPECT_THAT(Sh("tracerq report f"), HasSubstr("leaks on 2 of 2 hosts: x, y. The worst, in f/x:"));
  write_leak("twin", {"y", 3600 + 86'400, 0});
  EXPECT_THAT(Sh("tracerq report f"), AllOf(HasSubstr("leaks in 4 of 4 recordings"),
                                            HasSubstr("Several machines are called y")));
}

TEST_F(ManyTest, DifferentRecordingsAreNeverMerged) {
  // Each would follow the first minute of `a` without a gap.
  Write("host", Minute({"b", 3600}, 1));
  Write("boot", Minute({"a", 3600, 1}, 1));
  Write("restart", Minute({"a", 3660}, 0));
  for (const std::string other : {"host", "boot", "restart"}) {
    Sh("cat a/mem.1.pftrace " + other + " >both");
    EXPECT_EQ(Sh(std::string("tracerq query --format csv both") + kCount),
              fmt::format("trace,host,n\nboth#1,a,60\nboth#2,{},60", other == "host" ? "b" : "a"));
  }
  EXPECT_THAT(Try("tracerq diff both a").err, HasSubstr("both holds 2 recordings"));
  EXPECT_EQ(Sh("tracerq text both | grep -c '^# trace: both#., host: a$'"), "2");
  EXPECT_EQ(Sh("tracerq info both | grep -c '^Trace '"), "2");

  Write("perfetto", EncodeTrace("packet { clock_snapshot {} } packet { trace_config {} }" +
                                TextEvent(5, 7, "print { buf: 'x' }")));
  Sh("cat a/mem.1.pftrace perfetto perfetto >three");
  EXPECT_EQ(Rows(std::string("three") + kCount), "three#1,a,60\nthree#2,,1\nthree#3,,1");
}

TEST_F(ManyTest, ABadFileIsNamedAndSkipped) {
  Sh("echo nonsense >a/notes; mkdir empty");
  const Outcome series = Try("tracerq report --all a missing");
  EXPECT_EQ(series.status, 3);
  EXPECT_THAT(series.err, AllOf(HasSubstr("skipped: a/notes "), HasSubstr("open missing")));
  EXPECT_THAT(series.out, AllOf(HasSubstr("240 events"), HasSubstr("Skipped: a/notes")));

  Write("a/b", Minute({"b", 3600}, 0));
  const Outcome fleet = Try(std::string("tracerq query --format csv a") + kCount);
  EXPECT_EQ(fleet.status, 3);
  EXPECT_THAT(fleet.err, HasSubstr("skipped: a/notes "));
  EXPECT_EQ(fleet.out, "trace,host,n\na/b,b,60\na/mem.1.pftrace..mem.4.pftrace,a,240\n");
  for (const std::string command : {"info empty", "info 'x*'", "info a/notes missing",
                                    "query a 'select nothing'", "report a -o a/b"})
    EXPECT_EQ(Try("tracerq " + command).status, 1) << command;
}

TEST_F(ManyTest, EachStatementHasOneResultForAllRecordings) {
  Write("a/b", Minute({"b", 3600}, 0));
  EXPECT_EQ(Sh("tracerq query --format json a \"select 1 x; select 'two' y\" |"
               "jq -c 'map([.host, .x // .y])'"),
            "[[\"b\",1],[\"a\",1]]\n[[\"b\",\"two\"],[\"a\",\"two\"]]");
  EXPECT_EQ(Rows("a/b --per-trace 'select 1'"), "a/b,b,1");
}

TEST_F(ManyTest, TheReportFindsJustThePlantedLeaks) {
  const std::string planted = Sh("here=$PWD; cd $PROJECT; test/made_fleet $here/fleet");
  Sh("tracerq report fleet --format json -o page.html >report");
  EXPECT_EQ(
      Sh("jq -r '.findings[] | select(.kind == \"leak\").facts.details[].host' report | sort"),
      planted);
  EXPECT_THAT(Sh("jq -r '.findings[:2][].text' report"),
              AllOf(StartsWith("worker was killed for memory on 4 of 200 hosts"),
                    HasSubstr("\nbilling leaks on 14 of 200 hosts")));
  const Outcome page = Browse("page.html");
  EXPECT_THAT(page.out, HasSubstr("<div>billing leaks on 14 of 200 hosts"));
  EXPECT_THAT(page.err, Not(HasSubstr("CONSOLE")));

  // A recording without the process is no fault. The gate judges each of the others.
  EXPECT_THAT(Sh("tracerq report a fleet/web-00[12].pftrace --process billing"),
              HasSubstr("2 recordings"));
  EXPECT_EQ(Try("tracerq report fleet/web-00[12].pftrace --fail-above 1gb").status, 0);
  EXPECT_THAT(Try("tracerq report fleet/web-00[12].pftrace --fail-above 1mb && exit").err,
              AllOf(HasSubstr("web-001"), HasSubstr("web-002")));
}

TEST_F(ManyTest, FindingsAreGroupedByKernelFunction) {
  for (const std::string host : {"x", "y", "z"}) {
    const std::string function = host == "z" ? "other_alloc" : "leaky_alloc";
    Write("k/" + host, EncodeTrace(MadeRecording{host, 1}.Head() + TextProcess(7, "on-" + host) +
                                   TextSampling(1) + TextMeminfo(1, {{"MEM_FREE", 900}}) +
                                   TextPageOwner(2, 1, 200, "__alloc_pages;" + function, "pid: 7") +
                                   TextMeminfo(3, {{"MEM_FREE", 700}}) + MadeRecording::Tail(3)));
  }
  EXPECT_THAT(Sh("tracerq report k"), AllOf(HasSubstr("comes from leaky_alloc on 2 of 3 hosts"),
                                            HasSubstr("comes from other_alloc on 1 of 3 hosts")));
}

TEST_F(ManyTest, StallsAreGroupedByProgram) {
  const auto change = [](double seconds, int from, int to) {
    return TextEvent(TextTime(seconds), from,
                     fmt::format("sched_switch {{ prev_pid: {} next_pid: {} }}", from, to));
  };
  for (const std::string host : {"x", "y", "z"}) {
    const double back = host == "z" ? 2.001 : 2.5;
    Write("s/" + host, EncodeTrace(MadeRecording{host, 1}.Head() + TextProcess(7, "render") +
                                   TextProcess(8, "make") + change(1, 0, 7) + change(2, 7, 8) +
                                   change(back, 8, 7) + MadeRecording::Tail(back)));
  }
  EXPECT_THAT(Sh("tracerq stalls s"), HasSubstr("render waits for a CPU on 2 of 3 hosts: x, y."));
}

TEST_F(ManyTest, EachRecordingIsExportedToAFileThatOpensAsOne) {
  Write("b", Minute({"../b", 3600}, 0));
  Sh("tracerq export --format perfetto a b -o out; cat out/* >joined");
  EXPECT_EQ(Rows(std::string("out") + kCount), "out/___b.1.pftrace,../b,60\nout/a.1.pftrace,a,240");
  EXPECT_EQ(Rows(std::string("joined") + kCount), "joined#1,../b,60\njoined#2,a,240");
}

TEST_F(ManyTest, ExportedTablesHaveOneSchemaForAnyTraces) {
  Write("b", EncodeTrace(TextProcess(9, R"(=a,\377)") + TextEvent(5, 9, "print { buf: 'x' }")));
  Sh("tracerq export --format sqlite a b -o both.db; tracerq export --format sqlite b -o one.db;"
     "tracerq export --format csv a b -o both/");
  const auto ask = [&](const std::string& file, const std::string& sql) {
    return Sh(fmt::format("sqlite3 {} \"{}\"", file, sql));
  };
  EXPECT_EQ(ask("both.db", "select host, count(*) from ftrace_event group by trace"), "a|240\n|1");
  EXPECT_EQ(ask("both.db", "select name from process where pid = 9"), R"(=a,\xff)");
  EXPECT_EQ(ask("both.db", ".schema"), ask("one.db", ".schema"));
  EXPECT_EQ(Sh("ls both | sed s/.csv//"), ask("one.db", "select name from sqlite_schema"));
  EXPECT_THAT(Read("both/process.csv"),
              AllOf(StartsWith("trace,host,id,upid,pid,name,"), HasSubstr(R"(,9,"'=a,\xff",)")));
  EXPECT_EQ(Sh("wc -l <both/ftrace_event.csv"), "242");

  Sh("tracerq export --format sqlite a -o one.db --table kmem/rss_stat --from 10s --to 15s");
  EXPECT_EQ(ask("one.db", "select count(*) from 'kmem/rss_stat'"), "5");
}

TEST_F(ManyTest, AnExportThatFailsLeavesWhatWasThere) {
  Sh("echo old >old.db; mkdir full; echo old >full/process.csv");
  EXPECT_EQ(Try("tracerq export --format sqlite a -o old.db --table nothing").status, 1);
  EXPECT_EQ(Try("tracerq export --format csv a -o full").status, 1);
  EXPECT_EQ(Try("tracerq export --format csv a").status, 2);
  EXPECT_EQ(Sh("cat old.db full/*; find -name '.tracerq*'"), "old\nold");
}

}  // namespace
}  // namespace tracerd
