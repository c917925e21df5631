// One recording on this machine's kernel. libprotobuf reads the files in the first few.

#include <algorithm>

#include "analysis/report/memory/memory_report.h"
#include "test/or_throw.h"
#include "test/proto_view.h"
#include "test/shell_fixture.h"

namespace tracerd {
namespace {

using testing::AllOf;
using testing::Ge;
using testing::HasSubstr;
using testing::Le;

constexpr int64_t kMebibyte = 1 << 20;

class RecordingTest : public LiveTest {
 protected:
  // The payloads of one kind of event, from one thread or from any.
  std::vector<ProtoView> Events(const std::string& name, std::optional<int64_t> tid = {}) const {
    std::vector<ProtoView> found;
    for (const ProtoView& packet : DecodeTrace(Read("trace.pftrace")).Messages("packet")) {
      for (const ProtoView& event : packet.Message("ftrace_events").Messages("event")) {
        if (event.Has(name) && tid.value_or(event.Int("pid")) == event.Int("pid"))
          found.push_back(event.Message(name));
      }
    }
    return found;
  }

  int64_t CountPackets(const std::string& trace, const std::string& field) const {
    return std::ranges::count_if(DecodeTrace(Read(trace + ".pftrace")).Messages("packet"),
                                 [&](const ProtoView& packet) { return packet.Has(field); });
  }
};

TEST_F(RecordingTest, ShowsThePeakOfAProcessThatTouches256MiB) {
  const int64_t pid = std::stoll(Sh(
      "tracerd --config $PROJECT/config/mem.pbtxt -- sh -c 'echo $$; exec workload hold 256 0'"));
  int64_t peak = 0;
  for (const ProtoView& event : Events("rss_stat", pid)) peak = std::max(peak, event.Int("size"));
  EXPECT_THAT(peak, AllOf(Ge(255 * kMebibyte), Le(258 * kMebibyte)));
  EXPECT_EQ(Trace("trace").Rows("select p.name, cast(max(value) as int) from counters c join "
                                "process p on upid = ref where c.name = 'mem.rss.anon' and pid = " +
                                std::to_string(pid)),
            "workload " + std::to_string(peak));
}

TEST_F(RecordingTest, FiftyThousandSignalsAreFiftyThousandEvents) {
  const int64_t pid =
      std::stoll(Sh("tracerd --config $PROJECT/config/mem.pbtxt -- sh -c 'echo $$; exec workload "
                    "signals 50000 0'"));
  EXPECT_EQ(std::ranges::count_if(Events("signal_generate", pid),
                                  [](const ProtoView& event) { return event.Int("sig") == 10; }),
            50000);
  EXPECT_EQ(Trace("trace").Rows("select i.name, count(*) from instants i join thread on utid = ref "
                                "where value = 10 and tid = " +
                                std::to_string(pid) + " group by 1"),
            "signal_deliver 50000; signal_generate 50000");
}

TEST_F(RecordingTest, EveryPageAllocationHasItsFlags) {
  Sh("tracerd kmem/mm_page_alloc --follow -- workload hold 64 0");
  const std::vector<ProtoView> events = Events("mm_page_alloc");
  EXPECT_GE(events.size(), 64 * kMebibyte / getpagesize());
  EXPECT_TRUE(
      std::ranges::all_of(events, [](const ProtoView& event) { return event.Has("gfp_flags"); }));
  EXPECT_THAT(Sh("tracerq query trace.pftrace 'select gfp_flags_str(gfp_flags) from "
                 "\"kmem/mm_page_alloc\" group by gfp_flags order by count(*) desc limit 1'"),
              HasSubstr("\nGFP_HIGHUSER_MOVABLE|"));
}

TEST_F(RecordingTest, EndsCleanlyOnASignalOrAfterItsTime) {
  for (const std::string signal : {"INT", "TERM", "HUP"}) {
    Sh("start a \"${SIGNALS[@]}\"; workload signals 7 0; kill -" + signal + " $a; wait $a");
    EXPECT_EQ(CountSignals(Trace("a")), 7) << signal;
    EXPECT_THAT(Read("a.log"), AllOf(HasSubstr("wrote a.pftrace"), HasSubstr(" 7 events"),
                                     HasSubstr("none lost")));
    Sh("rm a.*");
  }
  Sh("tracerd -t 300ms sched");
  EXPECT_THAT(
      Trace("trace").Number(
          "select max(int_value) - min(int_value) from metadata where name like 'tracing%ns'"),
      AllOf(Ge(290'000'000), Le(2'000'000'000)));
}

TEST_F(RecordingTest, RecordsTheHostTheTimeAndTheCommandWithItsStatus) {
  const int64_t now = std::stoll(Sh("date +%s; tracerd signal_generate -- sh -c 'exit 3'"));
  const std::string info = Sh("tracerq info trace.pftrace");
  EXPECT_THAT(info, AllOf(HasSubstr("Host       " + Sh("uname -n")),
                          HasSubstr(Sh("cat /proc/sys/kernel/random/boot_id")),
                          HasSubstr("Command    sh -c 'exit 3'\nStatus     3\n")));
  EXPECT_NEAR(
      std::stoll(Sh("date +%s -d $(tracerq info trace.pftrace | sed -n 's/^Started *//p')")), now,
      60);
}

TEST_F(RecordingTest, PassesTheCommandsStatusOnRequest) {
  EXPECT_EQ(Try("tracerd signal_generate --pass-status -- true").status, 0);
  EXPECT_EQ(Try("tracerd signal_generate --pass-status -- sh -c 'exit 3'").status, 3);
  EXPECT_EQ(Try("tracerd signal_generate --pass-status -- sh -c 'kill -KILL $$'").status, 137);
  EXPECT_EQ(Try("tracerd signal_generate --pass-status -t 10ms -- sleep 60").status, 143);
  EXPECT_EQ(Try("tracerd signal_generate --pass-status -- no-such-command").status, 127);
}

TEST_F(RecordingTest, ARecordingThatCannotBeginSparesTheEarlierTrace) {
  EXPECT_EQ(Sh(R"sh(mkdir disk; mount -t tmpfs -o size=64k none disk; trap 'umount disk' EXIT
    echo earlier >disk/a; fails tracerd signal_generate -o disk/a -- no-such-command
    cat /dev/zero >disk/filler || true; fails tracerd signal_generate -o disk/a -t 1ms
    cat disk/a; ls disk)sh"),
            "earlier\na\nfiller");
}

TEST_F(RecordingTest, WritesOverAMountPointAndTakesAPlantedFileFromItsOwner) {
  EXPECT_EQ(Sh(R"sh(echo earlier >mounted.pftrace; touch point; mount --bind mounted.pftrace point
    trap 'umount point' EXIT; tracerd -o point "${SIGNALS[@]}" -- workload signals 3 0
    touch planted; chown 1001 planted; tracerd signal_generate -o planted -t 1ms
    mkdir -m 755 home; echo earlier >home/a; chown -R 1001 home; tracerd signal_generate -o home/a -t 1ms
    stat -c %u planted home/a)sh"),
            "0\n1001");
  EXPECT_EQ(CountSignals(Trace("mounted")), 3);
}

TEST_F(RecordingTest, SaysSoIfItMayNotProtectItselfFromTheOomKiller) {
  const Outcome outcome =
      Try("setpriv --bounding-set=-sys_resource tracerd -q -t 1ms signal_generate");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("warning: the OOM killer may end tracerd"));
}

TEST_F(RecordingTest, AnOpenPromptKeepsItsAnswersOrSaysWhyNot) {
  Sh(R"sh(tracerd -o a.pftrace "${SIGNALS[@]}" -- workload signals 20000 0; cp a.pftrace b.pftrace
    # tracerq loads the trace before it reads its standard input.
    ask_after() {
      rm -f sql; mkfifo sql; tracerq query $1 <sql >$1.txt 2>&1 & local query=$!
      exec 7>sql; wait_for grep -qs pipe_read /proc/$query/wchan
      "${@:2}" 7>&-; echo 'select count(*) from "signal/signal_generate" where sig = 10' >&7; exec 7>&-
      wait $query || true
    }
    ask_after a.pftrace tracerd -o a.pftrace -t 10ms sched
    ask_after b.pftrace dd if=a.pftrace of=b.pftrace conv=notrunc)sh");
  EXPECT_THAT(Read("a.pftrace.txt"), HasSubstr("20000"));
  EXPECT_THAT(Read("b.pftrace.txt"), HasSubstr("has been written over since it was opened"));
}

TEST_F(RecordingTest, NamesProcessesThatLiveForAMoment) {
  Sh("ln -s /bin/true brief; tracerd -c $PROJECT/config/mem.pbtxt -- sh -c 'for i in 1 2 3 4 5; do "
     "./brief; done'");
  EXPECT_EQ(Trace("trace").Number("select count(*) from process where name like '%brief'"), 5);
}

TEST_F(RecordingTest, NamesACommandThatEndsBeforeTheFirstDrain) {
  Sh("tracerd signal_generate -- workload signals 1 0");
  EXPECT_EQ(Trace("trace").Rows("select distinct t.name from \"signal/signal_generate\" join "
                                "thread t using (utid) where sig = 10 and comm = 'workload'"),
            "workload");
}

TEST_F(RecordingTest, NamesEachEventThatItCouldNotEnable) {
  const Outcome some = Try("tracerd -t 1ms signal_generate nowhere/nothing");
  EXPECT_EQ(some.status, 0);
  EXPECT_THAT(some.err, HasSubstr("Not enabled: nowhere/nothing"));
  const Outcome none = Try("echo old >kept; tracerd -t 1ms -o kept nowhere/nothing");
  EXPECT_EQ(none.status, 1);
  EXPECT_THAT(none.err, HasSubstr("nowhere/nothing"));
  EXPECT_EQ(Read("kept"), "old\n");
}

TEST_F(RecordingTest, SaysWhatStandsInItsWay) {
  const Outcome denied = Try("as_user 65534 65534 -t 1ms memory");
  EXPECT_EQ(denied.status, 1);
  EXPECT_THAT(denied.err, HasSubstr("root"));
  const Outcome unmounted =
      Try("unshare -m sh -c 'umount /sys/kernel/tracing; umount -R /sys/kernel/debug; tracerd -t "
          "1ms memory'");
  EXPECT_EQ(unmounted.status, 1);
  EXPECT_THAT(unmounted.err, HasSubstr("mount -t tracefs"));
  const Outcome unwritable = Try("tracerd -t 1ms -o missing/out memory");
  EXPECT_EQ(unwritable.status, 1);
  EXPECT_THAT(unwritable.err, AllOf(HasSubstr("missing"), HasSubstr("No such file")));
  Sh("test ! -e trace.pftrace");
}

TEST_F(RecordingTest, CompressesAndWritesToAPipe) {
  for (const std::string method : {"none", "zstd", "deflate"}) {
    Sh("tracerd -o - --compress " + method +
       " \"${SIGNALS[@]}\" -- workload signals 20000 0 | cat >" + method + ".pftrace");
    EXPECT_EQ(CountSignals(Trace(method)), 20000);
  }
  EXPECT_GT(CountPackets("zstd", "zstd_compressed_packets"), 0);
  EXPECT_GT(CountPackets("deflate", "compressed_packets"), 0);
  EXPECT_LT(Read("zstd.pftrace").size() * 3, Read("none.pftrace").size());
  EXPECT_LT(Read("deflate.pftrace").size() * 3, Read("none.pftrace").size());
}

TEST_F(RecordingTest, DamageInTheMiddleOfAFileCostsOnlyAStretchOfIt) {
  Sh(R"(tracerd "${SIGNALS[@]}" -- workload signals 100000 400000)");
  std::string bytes = Read("trace.pftrace");
  // Longer than a packet, so that the reader loses its place.
  constexpr size_t kDamage = 100 << 10;
  bytes.replace(bytes.size() / 4, kDamage, kDamage, '\xff');
  const QueryableTrace trace = QueryableTrace::FromBytes(bytes);
  EXPECT_THAT(trace.Troubles(), HasSubstr("damaged_bytes_skipped"));
  EXPECT_GT(CountSignals(trace), 70000);
}

TEST_F(RecordingTest, FollowsOneProcessTreeWithoutShuttingOutOthers) {
  Sh(R"(start all "${SIGNALS[@]}"
        start tree "${SIGNALS[@]}" --follow -- sh -c 'until [ -e go ]; do sleep 0.01; done; workload signals 3 0; true'
        workload signals 50 0
        touch go; wait $tree; stop all)");
  EXPECT_EQ(CountSignals(Trace("tree")), 3);
  EXPECT_EQ(CountSignals(Trace("all")), 53);
}

TEST_F(RecordingTest, TakesPerfettosFlags) {
  Sh(R"sh(pid=$(echo 'buffers{size_kb:32768} data_sources{config{name:"linux.ftrace" ftrace_config{ftrace_events:"signal_generate"}}}' |
          tracerd -c - --txt -o a.pftrace --background-wait)
        workload signals 5 0; kill $pid; wait_for is_gone $pid)sh");
  EXPECT_EQ(CountSignals(Trace("a")), 5);
  EXPECT_EQ(Try("tracerd -o a.pftrace --no-clobber -t 1ms memory").status, 1);
  EXPECT_EQ(CountSignals(Trace("a")), 5);
  EXPECT_EQ(Sh("stat -c %a a.pftrace"), "600");
}

TEST_F(RecordingTest, PollsSystemAndProcessCounters) {
  Write("poll.pbtxt", R"(buffers { size_kb: 4096 }
    data_sources { config { name: "linux.sys_stats" sys_stats_config { meminfo_period_ms: 100 vmstat_period_ms: 100 stat_period_ms: 100 } } }
    data_sources { config { name: "linux.process_stats" process_stats_config { proc_stats_poll_ms: 100 scan_all_processes_on_start: true } } })");
  const std::string total =
      Sh("tracerd -c poll.pbtxt -- choom -n 321 workload hold 32 700; awk '/MemTotal/ { print $2 "
         "}' /proc/meminfo");
  const QueryableTrace trace = Trace("trace");
  EXPECT_EQ(trace.Rows("select distinct value / 1024 from counters where name = 'MemTotal'"),
            total);
  EXPECT_EQ(trace.Number("select count(distinct name) from counters where name in ('pgfault', "
                         "'cpu.times.idle_ns', 'num_forks', 'num_irq_total', 'num_softirq')"),
            5);
  EXPECT_EQ(trace.Rows("select peak_anon >> 20 from process_memory where upid in (select ref from "
                       "counters where name = 'oom_score_adj' and value = 321)"),
            "32");
}

TEST_F(RecordingTest, ReportsWhoSentAFatalSignal) {
  const std::string sender = Sh(R"(start a -c $PROJECT/config/mem.pbtxt --pid $$ --follow
    ulimit -c 0; ln -s /bin/sleep doomed; ./doomed 100 & victim=$!
    wait_for grep -q doomed /proc/$victim/comm
    workload signals 3 0; kill -ABRT $victim; wait $victim || true
    stop a; echo $$)");
  const QueryableTrace trace = Trace("a");
  std::vector<std::string> deaths;
  for (const Observation& finding : trace.ReportBy(BuildMemoryReport).observations) {
    if (finding.kind == "fatal_signal") deaths.push_back(finding.sentence);
  }
  EXPECT_THAT(deaths, testing::Contains(AllOf(HasSubstr("doomed (pid"), HasSubstr("by SIGABRT"),
                                              HasSubstr("(pid " + sender + ")."))));
  EXPECT_THAT(deaths, testing::Each(testing::Not(HasSubstr("SIGUSR1"))));
}

TEST_F(RecordingTest, MemoryAloneSeesAnIdleProcessExitsAndMeminfo) {
  const std::string idle = Sh(R"(workload hold 64 100000 >/dev/null 2>&1 & idle=$!
    wait_for grep -q 'RssAnon:.* 6[5-9]... kB' /proc/$idle/status
    tracerd memory -- workload hold 1 300; kill $idle; echo $idle)");
  const QueryableTrace trace = Trace("trace");
  EXPECT_GE(
      trace.Number("select peak_pss from process_memory join process using (upid) where pid = " +
                   idle),
      63 * kMebibyte);
  EXPECT_GE(trace.Number("select count(*) from process where program = 'workload' and end_ts"), 1);
  EXPECT_GE(trace.Number("select count(*) from counters where name = 'MemAvailable'"), 1);
}

TEST_F(RecordingTest, ADumpReplaysToTheSameEvents) {
  Sh("tracerd dump ./dump signal/signal_generate -- workload signals 900 0; tracerd --tracefs "
     "dump signal/signal_generate");
  EXPECT_EQ(CountSignals(Trace("trace")), 900);
}

}  // namespace
}  // namespace tracerd
