// Whatever stretch of a recording a file holds, it has the state of that stretch and no other.

#include <fmt/format.h>

#include "base/strings.h"
#include "test/shell_fixture.h"

namespace tracerd {
namespace {

using testing::AllOf;
using testing::Ge;
using testing::HasSubstr;
using testing::Le;

class StateTest : public LiveTest {
 protected:
  void WriteConfig(const std::string& rest, const std::string& ftrace = "") const {
    Write("c.pbtxt", rest + R"( data_sources { config { name: "linux.process_stats" } }
      data_sources { config { name: "linux.ftrace" ftrace_config { ftrace_events: "signal/signal_generate" )" +
                         ftrace + R"(
        event_filters { event: "signal_generate" filter: 'sig == 10 && comm == "workload"' } } } })");
  }

  // Through tracerq, as a user would.
  int64_t Ask(const std::string& file, const std::string& sql) const {
    return std::stoll(Sh(fmt::format("tracerq query {}.pftrace \"{}\" | tail -n 1", file, sql)));
  }
  int64_t Milliseconds(const std::string& file) const {
    return Ask(file, "select trace_dur() / 1000000");
  }
  int64_t Lost(const std::string& file) const {
    return Ask(file, "select cast(total(value) as int) from stats where name like 'lost_events%'");
  }
  int64_t Events(const std::string& file) const {
    return Ask(file, "select count(*) from ftrace_event");
  }
  int64_t CountProcesses(const std::string& file, const std::string& name) const {
    return Ask(file, fmt::format("select count(*) from process where name like '%{}'", name));
  }
  int64_t IdleMebibytes(const std::string& file) const {
    return Ask(file,
               "select coalesce(max(peak_anon), 0) >> 20 from process_memory join process using "
               "(upid) where name = './idle'");
  }

  static constexpr const char* kStartIdle =
      R"(ln -s $PROJECT/test/workload idle; ./idle hold 300 90000 & idle=$!
    wait_for grep -q 'RssAnon:.*30[7-9]... kB' /proc/$idle/status
  )";
};

TEST_F(StateTest, ASnapshotAfterALongWritePeriodHasItsNamesItsKernelAndItsEvents) {
  WriteConfig("buffers { size_kb: 4096 } write_into_file: true file_write_period_ms: 10001");
  Sh(R"(serve; start a --name a -c c.pbtxt; workload signals 10 0
    wait_for has_signals a 10
    workload signals 5 0; tracerd snapshot a -o now.pftrace; stop a)");
  EXPECT_THAT(Sh("tracerq info now.pftrace"), HasSubstr("Linux " + Sh("uname -r")));
  EXPECT_GE(CountProcesses("now", "bash"), 1);
  EXPECT_EQ(CountSignals(Trace("now")), 15);
  EXPECT_EQ(CountSignals(Trace("a")), 15);
}

TEST_F(StateTest, TheDeadLeaveTheHeadsOfLaterFiles) {
  WriteConfig("buffers { size_kb: 4096 } write_into_file: true file_write_period_ms: 11000");
  const std::string later = Sh(R"(ln -s /bin/true brief; start a -c c.pbtxt --rotate-time 300ms
    for i in {1..100}; do ./brief; done
    later=$(printf a.%04d $(($(ls a.*.pftrace | wc -l) + 3)))
    wait_for test -e $later.pftrace; stop a; cat a.*.pftrace >all.pftrace; echo $later)");
  EXPECT_EQ(CountProcesses("all", "brief"), 100);
  EXPECT_EQ(CountProcesses(later, "brief"), 0);
  EXPECT_GE(CountProcesses(later, "bash"), 1);
}

TEST_F(StateTest, InAWrappedRingEveryProcessThatHasGoneHasEnded) {
  Sh(R"(ln -s /bin/true brief; serve; start a -c $PROJECT/config/mem.pbtxt --name a -b 256kb
    for i in {1..1500}; do ./brief; done
    tracerd snapshot a -o now.pftrace; stop a)");
  EXPECT_GT(Lost("now"), 0);
  EXPECT_GT(CountProcesses("now", "brief"), 0);
  EXPECT_EQ(Ask("now", "select count(*) from process where name like '%brief' and end_ts is null"),
            0);
}

TEST_F(StateTest, PollsAloneNameEachProcessAndTellThatTheRingHasWrapped) {
  Write("c.pbtxt", R"(buffers { size_kb: 64 } write_into_file: true file_write_period_ms: 11000
    data_sources { config { name: "linux.process_stats" process_stats_config { proc_stats_poll_ms: 100 } } })");
  Sh(R"(ln -s /bin/sleep brief; serve; start a -c c.pbtxt --name a
    has_wrapped() { ./brief 0.25; tracerd status --json | grep -q overwritten; }
    wait_for has_wrapped; ./brief 0.5
    tracerd snapshot a -o now.pftrace; stop a)");
  EXPECT_EQ(Ask("now",
                "select count(*) from process_memory join process using (upid) where name is null"),
            0);
  EXPECT_EQ(Ask("now", "select count(*) from process where name like '%brief' and end_ts is null"),
            0);
  EXPECT_THAT(Sh("cat a.log"), HasSubstr("earlier data overwritten, nothing else lost"));
}

TEST_F(StateTest, AFullDiscardingBufferKeepsNoLaterNames) {
  WriteConfig("buffers { size_kb: 64 fill_policy: DISCARD }");
  Sh(R"(ln -s /bin/true brief; start a -c c.pbtxt; workload signals 20000 0; sleep 0.3
    for i in {1..300}; do ./brief; done; stop a)");
  EXPECT_EQ(CountProcesses("a", "brief"), 0);
  EXPECT_EQ(CountSignals(Trace("a")) + Lost("a"), 20000);
  EXPECT_GT(CountSignals(Trace("a")), 100);
}

TEST_F(StateTest, EachRotatedFileHasAnIdleProcessAndItsOwnBounds) {
  Sh(kStartIdle + std::string(R"(start a -c $PROJECT/config/mem.pbtxt --rotate-time 1s
    wait_for test -e a.0005.pftrace; stop a)"));
  for (const char* file : {"a.0001", "a.0002", "a.0003", "a.0004"})
    EXPECT_EQ(IdleMebibytes(file), 300) << file;
  EXPECT_EQ(Ask("a.0003", "select trace_start()"), Ask("a.0002", "select trace_end()"));
  EXPECT_THAT(Milliseconds("a.0003"), AllOf(Ge(100), Le(1900)));
}

TEST_F(StateTest, SizesAreStateEvenWhereTheConfigPollsNone) {
  Sh(kStartIdle + std::string(R"(start a kmem/rss_stat --rotate-time 500ms
    wait_for test -e a.0003.pftrace; stop a)"));
  EXPECT_EQ(IdleMebibytes("a.0002"), 300);
}

TEST_F(StateTest, AWrappedRingHasAnIdleProcessAndItsOwnBounds) {
  Sh(kStartIdle +
     std::string(R"(serve; start a -c $PROJECT/config/mem.pbtxt --name a -b 512kb; sleep 2
    workload signals 60000 60000; tracerd snapshot a -o now.pftrace; stop a)"));
  EXPECT_GT(Lost("now"), 0);
  EXPECT_EQ(IdleMebibytes("now"), 300);
  EXPECT_GE(Ask("now", "select trace_start() - min(ts) >= -200000000 from ftrace_event"), 1);
  EXPECT_GT(Milliseconds("now"), 0);
}

TEST_F(StateTest, EachLossIsReportedOnceInASeriesAndInJoinedRecordings) {
  WriteConfig("", "buffer_size_kb: 64");
  Sh(R"(overflow() { kill -STOP $(probes_of $1); workload signals $2 0; kill -CONT $(probes_of $1); }
    start a -c c.pbtxt --rotate-time 300ms; overflow $a 50000
    wait_for test -e $(printf a.%04d.pftrace $(($(ls a.*.pftrace | wc -l) + 3))); stop a
    start b -c c.pbtxt; overflow $b 30000; stop b
    cat a.*.pftrace >series.pftrace; cat series.pftrace b.pftrace >both.pftrace)");
  int64_t lost_in_files = 0;
  const std::string files = Sh("ls a.*.pftrace | sed s/.pftrace//");
  for (const std::string_view file : Split(files)) lost_in_files += Lost(std::string(file));
  EXPECT_GT(Lost("series"), 0);
  EXPECT_EQ(lost_in_files, Lost("series"));
  EXPECT_THAT(Sh("tracerq info $(ls a.*.pftrace | tail -n 1)"),
              testing::ContainsRegex("Lost +nothing"));
  // The kernel also counts the few task events that it lost, which are only listened to for names.
  EXPECT_THAT(Events("series") + Lost("series") + Events("b") + Lost("b"),
              AllOf(Ge(80'000), Le(82'000)));
  EXPECT_EQ(Sh("tracerq query --format csv both.pftrace \"select sum(value) from stats where name "
               "like 'lost_events_%'\" >rows; tail -n +2 rows | cut -d , -f 3"),
            fmt::format("{}\n{}", Lost("series"), Lost("b")));
}

}  // namespace
}  // namespace tracerd
