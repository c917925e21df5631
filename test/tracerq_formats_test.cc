// tracerq on the files of other tools, and its export for Perfetto.

#include <fmt/format.h>
#include <unistd.h>

#include "base/files.h"
#include "test/or_throw.h"
#include "test/page_builder.h"
#include "test/shell_fixture.h"

namespace tracerd {
namespace {

using testing::HasSubstr;

// Where WriteDat puts them.
constexpr size_t kTopLevelStart = 1 << 20;
constexpr size_t kInstanceStart = 2 << 20;

class FormatsTest : public ShellTest {
 protected:
  void SetUp() override {
    ShellTest::SetUp();
    Sh("cp $PROJECT/test/data/kernel-text.txt text");
  }

  QueryableTrace Open(const std::string& name) const {
    return QueryableTrace::FromFile(Path(name));
  }

  std::string Refusal(const std::string& name) const {
    const Outcome outcome = Try("tracerq info " + name);
    EXPECT_EQ(outcome.status, 1) << name;
    return outcome.err;
  }

  // Writes `v6.dat` with the pages of one kernel's dump, and `own` as tracerd records them. The
  // instance has the same pages as the top level, and each CPU has so many copies of its own.
  void WriteDat(const std::string& kernel, bool has_instance = false, int copies = 1,
                const std::string& more_options = "") const {
    Sh(fmt::format("rm -rf dump; cp -rL $PROJECT/kernel_formats/{} dump", kernel));
    Sh("tracerd -q --tracefs dump -o own '*/*'");
    const auto block = [](const std::string& bytes, size_t length_size) {
      return IntegerBytes(bytes.size(), length_size) + bytes;
    };
    const auto label = [](const std::string& text) { return text + '\0'; };
    std::string dat = label("\x17\x08\x44tracing6") + '\0' + (kernel == "arm-6.1" ? '\4' : '\x08') +
                      IntegerBytes(4096, 4);
    dat += label("header_page") + block(Read("dump/events/header_page"), 8);
    dat += label("header_event") + block("#\n", 8) + IntegerBytes(0, 4);
    std::vector<std::string> groups = OrThrow(ListDirectory(Path("dump/events")));
    std::erase(groups, "header_page");
    dat += IntegerBytes(groups.size(), 4);
    for (const std::string& group : groups) {
      const std::vector<std::string> events = OrThrow(ListDirectory(Path("dump/events/" + group)));
      dat += label(group) + IntegerBytes(events.size(), 4);
      for (const std::string& event : events)
        dat += block(Read(fmt::format("dump/events/{}/{}/format", group, event)), 8);
    }
    // No symbols and no strings, the name of a task, and two CPUs.
    dat += block("", 4) + block("", 4) + block("99999 unseen\n", 8) + IntegerBytes(2, 4);

    const std::string uname = "Linux guest " + Sh("grep -m 1 '^[0-9]' dump/uname") + " any";
    dat += label("options  ") + IntegerBytes(5, 2) + block(label(uname), 4);
    if (has_instance)
      dat += IntegerBytes(3, 2) + block(IntegerBytes(kInstanceStart, 8) + label("second"), 4);
    dat += more_options + IntegerBytes(0, 2);
    const auto add_pages = [&](size_t start) {
      dat += label("flyrecord");
      std::string pages;
      for (const int cpu : {0, 1}) {
        std::string ring;
        for (int copy = 0; copy < copies; ++copy)
          ring += Read(fmt::format("dump/per_cpu/cpu{}/trace_pipe_raw", cpu));
        dat += IntegerBytes(start + pages.size(), 8) + IntegerBytes(ring.size(), 8);
        pages += ring;
      }
      dat.resize(start);
      dat += pages;
    };
    add_pages(kTopLevelStart);
    if (has_instance) {
      dat.resize(kInstanceStart);
      add_pages(kInstanceStart + 4096);
    }
    Write("v6.dat", dat);
  }

  // Writes `v7.dat`. Run by root, trace-cmd mounts tracefs, and would leave it mounted.
  void ConvertToVersion7() const {
    Sh(std::string(geteuid() == 0 ? "unshare --mount " : "") +
       "trace-cmd convert --file-version 7 --compression zstd -i v6.dat -o v7.dat");
  }

  // Events of the same time may be in any order.
  std::string EventsOf(const std::string& name, const std::string& condition = "true") const {
    return Open(name).Rows(
        "select ts, cpu, tid, substr(to_ftrace(e.id), instr(to_ftrace(e.id), '] ')) "
        "from ftrace_event e join thread using (utid) where " +
        condition + " order by 1, 2, 3, 4");
  }
};

TEST_F(FormatsTest, TraceDatGivesWhatOurOwnRecordingDoes) {
  for (const char* kernel : {"arm-6.1", "x86_64-6.1"}) {
    WriteDat(kernel);
    ConvertToVersion7();
    Sh("gzip <v7.dat >v7.gz");
    const std::string expected = EventsOf("own");
    ASSERT_THAT(expected, HasSubstr("sched_switch: prev_comm="));
    for (const char* name : {"v6.dat", "v7.dat", "v7.gz"}) {
      EXPECT_TRUE(EventsOf(name) == expected) << kernel << " " << name;
      const std::string sizes = "select ts, member, size from [kmem/rss_stat] order by 1, 2, 3";
      EXPECT_EQ(Open(name).Rows(sizes), Open("own").Rows(sizes));
      EXPECT_EQ(Open(name).Troubles(), "");
    }
  }
}

TEST_F(FormatsTest, InstancesAreReadAsTraceCmdReadsThem) {
  WriteDat("x86_64-6.1", /*has_instance=*/true);
  Sh("trace-cmd report -t v6.dat >report");
  const std::string count = "select count(*) from ftrace_event";
  EXPECT_EQ(Open("v6.dat").Number(count), 2 * Open("own").Number(count));
  for (const char* sql :
       {"select ts, cpu, prev_pid, next_comm from [sched/sched_switch] order by 1, 2",
        "select ts, e.name, tid from ftrace_event e join thread using (utid) order by 1, 2, 3",
        "select ts, mm_id, member, size from [kmem/rss_stat] order by 1, 2, 3, 4"})
    EXPECT_TRUE(Open("report").Rows(sql) == Open("v6.dat").Rows(sql)) << sql;
}

TEST_F(FormatsTest, DamageInATraceDatIsToldAndCostsOnlyWhatItTouches) {
  WriteDat("arm-6.1");
  Sh("head -c 3000 v6.dat >no-header; head -c -5000 v6.dat >no-end");
  EXPECT_THAT(Refusal("no-header"), HasSubstr("its headers are not whole"));
  EXPECT_THAT(Open("no-end").Troubles(), HasSubstr("truncated_cpu_data"));
  EXPECT_EQ(EventsOf("no-end", "cpu = 0"), EventsOf("own", "cpu = 0"));
  std::string dat = Read("v6.dat");
  // The last page claims to hold more than a page.
  dat.replace(dat.size() - 4096 + 8, 4, IntegerBytes(100'000, 4));
  Write("bad-page", dat);
  EXPECT_THAT(Open("bad-page").Troubles(), HasSubstr("trace_dat_errors"));
  EXPECT_EQ(EventsOf("bad-page", "cpu = 0"), EventsOf("own", "cpu = 0"));
}

TEST_F(FormatsTest, ThePagesAfterADamagedOneAreRead) {
  WriteDat("arm-6.1");
  std::string dat = Read("v6.dat");
  Write("first-page-empty", dat.replace(kTopLevelStart + 8, 4, IntegerBytes(0, 4)));
  Write("first-page-bad", dat.replace(kTopLevelStart + 8, 4, IntegerBytes(100'000, 4)));
  ASSERT_NE(EventsOf("first-page-empty", "cpu = 0"), "");
  EXPECT_TRUE(EventsOf("first-page-bad") == EventsOf("first-page-empty"));
  EXPECT_THAT(Open("first-page-bad").Troubles(), HasSubstr("trace_dat_errors"));
}

TEST_F(FormatsTest, AnInstanceThatIsCutAwayIsTold) {
  WriteDat("arm-6.1", /*has_instance=*/true);
  Write("cut", Read("v6.dat").substr(0, kInstanceStart));
  EXPECT_THAT(Open("cut").Troubles(), HasSubstr("truncated_cpu_data"));
  EXPECT_TRUE(EventsOf("cut") == EventsOf("own"));
}

TEST_F(FormatsTest, TimesInATraceDatAreAdjustedAsTraceCmdAdjustsThem) {
  const auto option = [](int id, const std::string& content) {
    return IntegerBytes(id, 2) + IntegerBytes(content.size(), 4) + content;
  };
  const std::string date = option(1, std::string("0x5f5e100") + '\0');
  const std::string offset = option(7, std::string("-12345") + '\0');
  const std::string ticks =
      option(14, IntegerBytes(1'500'000'001, 4) + IntegerBytes(31, 4) + IntegerBytes(777, 8));
  const std::string times = "select ts from [sched/sched_switch] order by 1";
  for (const std::string& options : {date + offset, ticks + offset}) {
    WriteDat("x86_64-6.1", /*has_instance=*/false, /*copies=*/1, options);
    Sh("trace-cmd report -t v6.dat >report");
    EXPECT_TRUE(Open("v6.dat").Rows(times) != Open("own").Rows(times));
    EXPECT_EQ(Open("v6.dat").Rows(times), Open("report").Rows(times));
  }
}

TEST_F(FormatsTest, ATraceDatOnAClockOfTicksIsRefusedUnlessItHasTheirScale) {
  const auto write_on_clock = [&](const std::string& clocks, const std::string& options) {
    constexpr size_t kLabelAndTableSize = 10 + 2 * 16;
    WriteDat("x86_64-6.1", /*has_instance=*/false, /*copies=*/1,
             IntegerBytes(4, 2) + IntegerBytes(0, 4) + options);
    std::string dat = Read("v6.dat");
    const std::string list = IntegerBytes(clocks.size(), 8) + clocks;
    Write("v6.dat", dat.replace(dat.find("flyrecord") + kLabelAndTableSize, list.size(), list));
    ConvertToVersion7();
  };
  write_on_clock("local [x86-tsc]", "");
  for (const char* const name : {"v6.dat", "v7.dat"})
    EXPECT_THAT(Refusal(name), HasSubstr("on the clock x86-tsc"));
  write_on_clock("[local] x86-tsc", "");
  Sh("tracerq info v6.dat; tracerq info v7.dat");
  write_on_clock("[x86-tsc]", IntegerBytes(14, 2) + IntegerBytes(16, 4) + IntegerBytes(1000, 4) +
                                  IntegerBytes(11, 4) + IntegerBytes(0, 8));
  Sh("tracerq info v6.dat");
}

TEST_F(FormatsTest, OldKernelsAndOtherToolsFilesAreReadRightly) {
  Sh("cp $PROJECT/test/data/foreign/* .");
  for (const std::string name : {"function.dat", "private_option.dat"}) {
    EXPECT_THAT(Sh("tracerq text " + name),
                testing::ContainsRegex("my_callee <-my_caller\n.*--> my_callee .*<-- my_callee"));
  }
  EXPECT_EQ(
      Open("adreno_old.txt").Rows("select dur, t.name from slice join track t on t.id = track_id"),
      "8000000 GPU (Ctx=5)");
  EXPECT_THAT(Sh("tracerq stalls sleep_in_frame.txt"),
              testing::ContainsRegex("17 of 17 frames .* 508 ms, it slept for 459 ms"));
}

TEST_F(FormatsTest, AFieldThatAnEventLacksIsNotZero) {
  Write("text",
        "app-5 [000] .... 1.0: gpu_mem_total: gpu_id=0 pid=5 bytes=4096\n"
        "app-5 [000] .... 2.0: oom_score_adj_update: pid=5 comm=app adj=900\n");
  EXPECT_EQ(Open("text").Rows("select count(*) from counter"), "0");
  EXPECT_EQ(Open("text").Rows("select count(*) from ftrace_event"), "2");
}

TEST_F(FormatsTest, ATraceDatWithAnImpossiblePageSizeIsRefused) {
  constexpr size_t kPageSizeOffset = 14;
  WriteDat("arm-6.1");
  Write("bad", Read("v6.dat").replace(kPageSizeOffset, 4, IntegerBytes(0, 4)));
  EXPECT_THAT(Refusal("bad"), HasSubstr("it claims pages of 0 bytes"));
  Write("huge", Read("v6.dat").replace(kPageSizeOffset, 4, IntegerBytes(1 << 30, 4)));
  EXPECT_THAT(Refusal("huge"), HasSubstr("it claims pages of 1"));
}

TEST_F(FormatsTest, ADamagedChunkIsTold) {
  // More pages than one chunk holds.
  WriteDat("arm-6.1", /*has_instance=*/false, /*copies=*/5);
  ConvertToVersion7();
  std::string packed = Read("v7.dat");
  const std::string zstd_magic = "\x28\xb5\x2f\xfd";
  // The last frame holds the sections' descriptions, and the one before it pages.
  packed[packed.rfind(zstd_magic, packed.rfind(zstd_magic) - 1)] = 0;
  Write("bad-chunk", packed);
  EXPECT_THAT(Open("bad-chunk").Troubles(), HasSubstr("damaged_cpu_data"));
}

TEST_F(FormatsTest, TextGivesTypedTablesAndTracks) {
  const QueryableTrace trace = Open("text");
  EXPECT_EQ(trace.Troubles(), "");
  EXPECT_EQ(trace.Rows(
                "select ts, dur, tid, end_state from sched join thread using (utid) where dur > 0"),
            "100000000000 600000 40 D; 100000600000 300000 9 I; 100000900000 600000 40 R+");
  EXPECT_EQ(trace.Rows("select dur from slice where name = 'checkout'"), "300000");
  EXPECT_EQ(trace.Rows("select tid, pid, thread.name from thread join process using (upid) where "
                       "tid in (41, 51) order by 1"),
            "41 40 shop; 51 50 Web Content");
  EXPECT_EQ(
      trace.Rows("select peak_anon from process_memory join process using (upid) where pid = 40"),
      "16777216");
  EXPECT_EQ(trace.Rows("select pfn, gfp_flags from [kmem/mm_page_alloc]"),
            "1949969 GFP_KERNEL|__GFP_ZERO");
  EXPECT_EQ(trace.Rows("select dev, rwbs, sector, comm from [block/block_rq_issue]"),
            "2064 WS 2048 shop");
  EXPECT_EQ(trace.Rows("select work, function from [workqueue/workqueue_execute_start]"),
            "305419896 vmstat_update");
  EXPECT_EQ(trace.Rows("select dev, ino from [ext4/ext4_sync_file_exit]"), "2061 58");
  EXPECT_EQ(trace.Rows("select fd, count from [syscalls/sys_enter_read]"), "3 4096");
  EXPECT_EQ(trace.Rows("select name, rpm, load from [generic/pump_state]"), "left pump -12 40");
  EXPECT_EQ(trace.Rows("select stack_str(callsite_id) from perf_sample"), "io_schedule;__schedule");
}

TEST_F(FormatsTest, TextIsPrintedAsItCameAndInItsOrder) {
  EXPECT_EQ(Sh("tracerq text text | sed 's/^[^[]*\\[/[/'"),
            Sh("grep -v '^#' text | sed 's/^[^[]*\\[/[/; s/count: 1000/count: 0x1000/'"));
}

TEST_F(FormatsTest, EachLayoutOfALineIsRead) {
  const std::pair<std::string, std::string> cases[] = {
      {"         a-1 [b]-42      [001] d.h2    12.345678: ", "12345678000 1 42 a-1 [b]"},
      {"            bash-42    [001]    12.345678901: ", "12345678901 1 42 bash"},
      {"com.android.systemui-42 (  42) [001] d..3 12.5: ", "12500000000 1 42 com.android.systemui"},
      {"second:             bash-42    [001]    12.345678: (+12)   ", "12345678000 1 42 bash"},
      {"    bash-42        1dNh2. 345678us+: ", "345678000 1 42 bash"},
      {"            bash     42   1 0 00000002 00000007 [00bc614e] 3.400ms (+0.100ms): ",
       "12345678000 1 42 bash"},
      {"           <...>-42      [001] d...2.. 987654: ", "987654 1 42 NULL"}};
  for (const auto& [prefix, expected] : cases) {
    Write("line", prefix + "cpu_idle: state=1 cpu_id=1");
    EXPECT_EQ(Open("line").Rows(
                  "select ts, cpu, tid, thread.name from [power/cpu_idle] join thread using "
                  "(utid) where state = 1"),
              expected);
  }
}

TEST_F(FormatsTest, TextIsTheSameHoweverItWasSaved) {
  const std::string expected = Sh("tracerq text text");
  const std::string page =
      R"({ echo '<!DOCTYPE html><script class="trace-data" type="application/text">'; cat text; )"
      R"(printf '</script>\n<script class="trace-data">\n{"traceEvents": []}</script>'; })";
  for (
      const std::string& command : std::vector<std::string>{
          "sed 's/$/\\r/' text", "printf '\\xef\\xbb\\xbf'; grep -v '^#' text", "head -c -1 text",
          "tr '\\n' '\\r' <text", "echo; cat text", "iconv -t utf-16 text",
          "printf 'capturing trace... done\\nTRACE:\\n'; cat text", "gzip <text", page,
          page + " | gzip", page + " >page; echo notes >notes; zip -q - notes page",
          R"(printf '<html>\n<script>\nvar linuxPerfData = "\\\n'; sed 's/$/\\n\\/' text; printf '\\n";\n</script>')"}) {
    EXPECT_EQ(Sh("{ " + command + "; } >saved; tracerq text saved 2>&1"), expected) << command;
  }
  // A zlib stream is gzip's, with another header and checksum. The missing checksum is damage.
  const Outcome packed =
      Try("{ printf 'TRACE:\\nx\\x9c'; gzip <text | tail -c +11 | head -c -8; } | tracerq text -");
  EXPECT_EQ(packed.out, Try("tracerq text text").out);
  EXPECT_THAT(packed.err, HasSubstr("cut off"));
}

TEST_F(FormatsTest, ScriptsRulesAndConfigsAreTheSameHoweverTheyWereSaved) {
  Write("sql", "-- A note\nselect 'é' as mark;\n");
  Write("rules", "# A note\ncounter pump_state track=é value={rpm}\n");
  Write("config",
        "# A note\ndata_sources { config { name: 'linux.ftrace'\n"
        "ftrace_config { ftrace_events: 'sched/sched_switch' } } }\n");
  const std::pair<std::string, std::string> uses[] = {
      {"sql", "tracerq query text <saved"},
      {"rules", "tracerq export --format csv text --rules saved -o out; cat out/track.csv"},
      {"config", "tracerd --tracefs $PROJECT/kernel_formats/x86_64-6.12 --dry-run --config saved"}};
  for (const auto& [file, use] : uses) {
    const std::string expected = Sh(fmt::format("cp {} saved; {}", file, use));
    for (const char* save : {R"(printf '\xef\xbb\xbf'; cat)", R"(tr '\n' '\r')",
                             R"(sed 's/$/\r/' | iconv -f utf-8 -t utf-16)",
                             R"(printf '\xfe\xff'; iconv -f utf-8 -t utf-16be)"}) {
      EXPECT_EQ(Sh(fmt::format("rm -rf out; ({}) <{} >saved; {}", save, file, use)), expected)
          << file << ": " << save;
    }
  }
}

TEST_F(FormatsTest, ATasksNameMayHoldAnyByte) {
  for (const std::string mark : {"", "\xef\xbb\xbf"}) {
    Write("latin", mark + "caf\xe9-7 [000] 1.0: e: x=1\n");
    EXPECT_EQ(Open("latin").Rows("select name from thread where tid = 7"), "caf\xe9");
  }
}

TEST_F(FormatsTest, SystracesListOfProcessesNamesThem) {
  Write("dump",
        "PROCESS DUMP\nUSER PID PPID VSZ RSS WCHAN PC S NAME COMM\n"
        "u0_a1 50 1 900 80 poll 0 S org.example.browser app_process\nUSER PID TID CMD\nu0_a1 50 52 "
        "GC daemon\n");
  Sh("cat dump text >both");
  EXPECT_EQ(
      Open("both").Rows(
          "select process.name, thread.name from thread join process using (upid) where tid = 52"),
      "org.example.browser GC daemon");
}

TEST_F(FormatsTest, LossesAndStrayLinesInTextAreCounted) {
  Sh("{ tail -n 3 text | tail -c +60; echo 'CPU:1 [LOST 20 EVENTS]'; echo 'CPU:0 [EVENTS "
     "DROPPED]'; } >cut");
  EXPECT_EQ(
      Open("cut").Rows(
          "select name, idx, value from stats where value > 0 and severity != 'info' order by 1"),
      "lost_events_kernel_overrun 1 20; lost_gaps_kernel_overrun 0 1; text_lines_skipped NULL 1");
  Sh("sed 's#19/19#19/119#' text >wrapped");
  EXPECT_EQ(
      Open("wrapped").Number("select value from stats where name = 'lost_events_kernel_overrun'"),
      100);
}

TEST_F(FormatsTest, TextPastALimitIsRefused) {
  Write("long", Read("text") + std::string(300'000, 'x'));
  EXPECT_THAT(Refusal("long"), HasSubstr("at line 28, and the limit is 256"));
  Sh("seq 17000 | sed 's/.*/a-1 [0] 1.0: e&: x=1/' >names");
  EXPECT_THAT(Refusal("names"), HasSubstr("16,384 names of events"));
}

TEST_F(FormatsTest, AFormatThatIsNotReadIsNamed) {
  const std::pair<std::string, std::string> cases[] = {
      {"PERFILE2h", "a perf.data"},
      {"{\"traceEvents\": []}", "Chrome's JSON"},
      {"<!DOCTYPE html><p>Hello", "a web page"},
      {"# tracer: function_graph\n 1)   0.5 us | f();\n", "function_graph"},
      {"# tracer: nop\n42 1 1000 316 type: 5\n", "options raw"}};
  for (const auto& [content, description] : cases) {
    Write("other", content);
    EXPECT_THAT(Refusal("other"), HasSubstr(description));
  }
  Sh("cp text again; zip -q two.zip text again");
  EXPECT_THAT(Refusal("two.zip"), HasSubstr("several traces, such as text and again"));
}

TEST_F(FormatsTest, TraceDatsThatWereJoinedStayApart) {
  WriteDat("x86_64-6.1");
  const std::string count = " --format csv 'select count(*) from ftrace_event' | tail -n +2";
  const std::string alone = Sh("tracerq query v6.dat" + count);
  EXPECT_EQ(Sh("cat v6.dat v6.dat >two; tracerq query two" + count),
            "two#1,guest," + alone + "\ntwo#2,guest," + alone);
  Sh("cat v6.dat own >mixed");
  EXPECT_THAT(Refusal("mixed"), HasSubstr("another kind of trace after it"));
}

TEST_F(FormatsTest, AnExportedProcessHasItsLastName) {
  Write("renamed",
        "old-7 [000] 1.0: other: a=1\n"
        "old-7 [000] 2.0: sched_switch: prev_comm=new prev_pid=7 prev_prio=120 prev_state=S ==> "
        "next_comm=b next_pid=8 next_prio=120\n");
  Sh("tracerq export --format perfetto renamed -o whole");
  EXPECT_EQ(Open("whole").Rows("select name from process where pid = 7"), "new");
}

TEST_F(FormatsTest, AnExportHasTheEventsOfItsStretchOfTime) {
  WriteDat("x86_64-6.1");
  for (const std::string name : {"own", "v6.dat", "text"}) {
    Sh("tracerq export --format perfetto -o whole " + name);
    EXPECT_TRUE(EventsOf("whole") == EventsOf(name)) << name;
    const std::string processes = "select pid, name from process order by pid";
    EXPECT_EQ(Open("whole").Rows(processes), Open(name).Rows(processes)) << name;
    const QueryableTrace trace = Open(name);
    // Between two switches, so that a bundle's columns are cut.
    const int64_t start = trace.Number("select trace_start()");
    const int64_t from =
        trace.Number("select ts - 1 from [sched/sched_switch] where cpu = 0 limit 1 offset 1");
    const int64_t to = trace.Number("select max(ts) - 1 from [sched/sched_switch] where cpu = 0");
    Sh(fmt::format("tracerq export --format perfetto --from {:.9f} --to {:.9f} {} >part",
                   (from - start) / 1e9, (to - start) / 1e9, name));
    EXPECT_TRUE(EventsOf("part") == EventsOf(name, fmt::format("ts between {} and {}", from, to)))
        << name;
    EXPECT_EQ(Open("part").Rows("select trace_start(), trace_end()"),
              fmt::format("{} {}", from, to));
    EXPECT_EQ(Open("part").Troubles(), "");
  }
}

TEST_F(FormatsTest, AnExportOfASeriesIsOneWholeFile) {
  Sh("tracerd -q --tracefs $PROJECT/kernel_formats/x86_64-6.1 --rotate-size 16kb -o p.pftrace "
     "'*/*'");
  Sh("test -e p.0002.pftrace; cat p.*.pftrace >series; tracerq export --format perfetto series -o "
     "whole");
  EXPECT_TRUE(EventsOf("whole") == EventsOf("series"));
  EXPECT_EQ(Sh("tracerq info whole 2>&1 | grep -e Duration -e Lost"),
            Sh("tracerq info series | grep -e Duration -e Lost"));
}

TEST_F(FormatsTest, ACutKnowsTheNamesAndSizesThatHeldAtItsStart) {
  Sh("tracerq export --format perfetto --from 1ms text -o part");
  EXPECT_EQ(
      Open("part").Rows(
          "select tid, pid, thread.name from thread join process using (upid) where tid = 51"),
      "51 50 Web Content");
  EXPECT_EQ(
      Open("part").Rows("select ts, cast(value as int) from counters where name = 'mem.rss.anon'"),
      "100001000000 8388608; 100001400000 16777216");
}

TEST_F(FormatsTest, AnExportOfAProcessKeepsItsEventsAndAllScheduling) {
  Sh("tracerq export --format perfetto --process 50 text -o part");
  EXPECT_EQ(Open("part").Rows("select name, count(*) from ftrace_event group by 1"),
            "rss_stat 1; sched_switch 4; sched_waking 1; task_newtask 1");
  EXPECT_EQ(Open("part").Rows("select mm_id from [kmem/rss_stat]"), "9");
}

}  // namespace
}  // namespace tracerd
