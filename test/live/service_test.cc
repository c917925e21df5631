// The long-running service: many recordings, their buffers and files, triggers and permissions.

#include <fmt/format.h>

#include "base/strings.h"
#include "test/shell_fixture.h"

namespace tracerd {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class ServiceTest : public LiveTest {
 protected:
  void WriteConfig(const std::string& rest) const {
    Write("c.pbtxt", rest + R"( data_sources { config { name: "linux.process_stats" } }
      data_sources { config { name: "linux.ftrace" ftrace_config { ftrace_events: "signal/signal_generate" drain_period_ms: 20
        event_filters { event: "signal_generate" filter: 'sig == 10 && comm == "workload"' } } } })");
  }

  std::vector<QueryableTrace> Traces(const std::string& pattern) const {
    std::vector<QueryableTrace> traces;
    const std::string files = Sh("ls " + pattern);
    for (const std::string_view file : Split(files))
      traces.push_back(QueryableTrace::FromFile(Path(std::string(file))));
    return traces;
  }
};

TEST_F(ServiceTest, EachRecordingGetsExactlyItsOwnEvents) {
  const std::string instances = Sh(R"(serve
    start a signal/signal_generate; workload signals 10 0
    start b signal/signal_generate signal/signal_deliver; workload signals 200 0
    own_instances | wc -l
    start c "${SIGNALS[@]}"
    own_instances | wc -l
    stop a; workload signals 3000 0; stop b; workload signals 1 0; stop c)");
  EXPECT_EQ(instances, "1\n2");
  EXPECT_EQ(CountSignals(Trace("a")), 210);
  EXPECT_EQ(CountSignals(Trace("b")), 3200);
  EXPECT_EQ(CountSignals(Trace("c")), 3001);
  EXPECT_EQ(Trace("a").Rows("select distinct name from ftrace_event"), "signal_generate");
}

TEST_F(ServiceTest, StatusSnapshotAndStopGoByName) {
  Sh(R"(serve; start a --name night -b 4mb "${SIGNALS[@]}"
    workload signals 10 0; tracerd snapshot night -o first.pftrace
    tracerd status --json >status.json; tracerd --query >status.txt
    fails tracerd --name night -o twin.pftrace memory 2>twin.txt
    workload signals 5 0; tracerd stop night; wait $a)");
  EXPECT_EQ(CountSignals(Trace("first")), 10);
  EXPECT_EQ(CountSignals(Trace("a")), 15);
  EXPECT_THAT(Read("status.json"),
              AllOf(HasSubstr("\"name\": \"night\""), HasSubstr("\"events\": 10")));
  EXPECT_THAT(Read("status.txt"), HasSubstr("night (user 0): recording"));
  EXPECT_THAT(Read("twin.txt"), HasSubstr("running already"));
}

TEST_F(ServiceTest, AFileThatIsBeingWrittenIsNotReplaced) {
  Sh(R"(serve; start a --name night "${SIGNALS[@]}"; start b --rotate-size 1gb "${SIGNALS[@]}"
    workload signals 10 0
    for file in a.pftrace b.0001.pftrace; do
      fails tracerd snapshot night -o $file 2>>refusals.txt
      fails tracerd -t 1ms -o $file memory 2>>refusals.txt
    done
    stop b; tracerd stop night; cp a.pftrace first.pftrace
    tracerd -t 1ms -o a.pftrace "${SIGNALS[@]}")");
  EXPECT_EQ(Sh("grep -c 'another recording is writing' refusals.txt"), "4");
  EXPECT_EQ(CountSignals(Trace("first")), 10);
  EXPECT_EQ(CountSignals(Trace("b.0001")), 10);
  EXPECT_EQ(CountSignals(Trace("a")), 0);
}

TEST_F(ServiceTest, AdmitsItsGroupAndKeepsUsersApart) {
  Sh(R"(serve --group 4242
    fails as_user 1001 1001 status 2>stranger.txt
    chmod 666 socket
    fails as_user 1001 1001 status 2>>stranger.txt
    as_user 1001 4242 --name mine -o mine.pftrace "${SIGNALS[@]}" 2>mine.log & mine=$!
    wait_for grep -qs recording mine.log
    workload signals 4 0
    fails as_user 1002 4242 stop mine 2>other.txt
    fails as_user 1002 4242 snapshot mine -o stolen.pftrace 2>>other.txt
    mkdir -m 755 roots
    fails as_user 1002 4242 -t 1ms -o roots/out memory 2>roots.txt
    as_user 1001 4242 stop mine; wait $mine
    test ! -e stolen.pftrace -a ! -e roots/out)");
  EXPECT_EQ(Sh("grep -c 'admits root and the members' stranger.txt; grep -c 'only its owner or "
               "root' other.txt"),
            "2\n2");
  EXPECT_THAT(Read("roots.txt"), HasSubstr("Permission denied"));
  EXPECT_EQ(Sh("stat -c '%u %a' mine.pftrace"), "1001 600");
  EXPECT_EQ(CountSignals(Trace("mine")), 4);
}

TEST_F(ServiceTest, AStrangerIsToldOfTheGroupWithoutNamingTheSocket) {
  EXPECT_THAT(Sh(R"(tracerd serve --group 4242 2>service.log & wait_for grep -qs serving service.log
    fails as_user 1001 1001 -t 1ms signal_generate 2>&1)"),
              HasSubstr("members of its --group"));
}

TEST_F(ServiceTest, AUserCannotEndRootsRecordingWithItsTrigger) {
  WriteConfig(R"(buffers { size_kb: 1024 } unique_session_name: "roots"
    trigger_config { trigger_mode: STOP_TRACING triggers { name: "go" } })");
  EXPECT_THAT(Sh(R"(serve --group 4242; start a -c c.pbtxt
    fails as_user 1001 4242 trigger go 2>&1; tracerd status; tracerd trigger go; wait $a)"),
              AllOf(HasSubstr("only its owner or root"), HasSubstr("roots (user 0): recording")));
}

TEST_F(ServiceTest, RefusesWhatIsPastItsLimits) {
  EXPECT_THAT(Sh(R"(serve
    for i in {1..100}; do tracerd -d -o r$i.pftrace signal_generate >/dev/null 2>last.txt || break; done
    cat last.txt; stop service)"),
              HasSubstr("recordings, which is its limit"));
  WriteConfig("buffers { size_kb: 3000000 } buffers { size_kb: 3000000 }");
  const Outcome large = Try("tracerd -c c.pbtxt");
  EXPECT_NE(large.status, 0);
  EXPECT_THAT(large.err, HasSubstr("limit"));
}

TEST_F(ServiceTest, AWrappedRingKeepsItsFormatsAndNames) {
  Sh(R"(start a -b 256kb "${SIGNALS[@]}"; workload signals 100000 400000; stop a)");
  const QueryableTrace trace = Trace("a");
  EXPECT_GT(CountSignals(trace), 1000);
  EXPECT_GT(CountLost(trace), 80000);
  EXPECT_EQ(CountSignals(trace) + CountLost(trace), 100000);
  EXPECT_THAT(trace.Text(0), HasSubstr("signal_generate: sig=10 errno=0 code=0 comm=workload"));
  EXPECT_THAT(trace.Rows("select distinct p.name from ftrace_event join thread using (utid) join "
                         "process p using (upid)"),
              testing::EndsWith("workload"));
}

TEST_F(ServiceTest, ADiscardingBufferKeepsTheStart) {
  WriteConfig("buffers { size_kb: 256 fill_policy: DISCARD }");
  const std::string first =
      Sh("start a -c c.pbtxt; sh -c 'echo $$; exec workload signals 1 0'; workload signals 50000 "
         "400000; stop a");
  const QueryableTrace trace = Trace("a");
  EXPECT_EQ(trace.Rows("select pid from \"signal/signal_generate\" limit 1"), first);
  EXPECT_GT(CountLost(trace), 0);
  EXPECT_EQ(CountSignals(trace) + CountLost(trace), 50001);
}

TEST_F(ServiceTest, StopsAtTheFilesLimit) {
  Sh(R"(start a -s 300kb "${SIGNALS[@]}"; workload signals 50000 400000; wait $a)");
  EXPECT_LE(Read("a.pftrace").size(), 300 << 10);
  EXPECT_GT(CountSignals(Trace("a")), 1000);
  EXPECT_EQ(Trace("a").Number("select total(value) from stats where severity = 'error'"), 0);
}

TEST_F(ServiceTest, RotatedFilesOpenAloneAndHoldEachEventOnce) {
  for (const char* rule : {"--rotate-size 300kb", "--rotate-time 300ms --compress zstd"}) {
    Sh(fmt::format(
        R"(rm -f a.*; start a {} "${{SIGNALS[@]}}"; workload signals 60000 40000; stop a)", rule));
    const std::vector<QueryableTrace> files = Traces("a.*.pftrace");
    EXPECT_GE(files.size(), 3) << rule;
    int64_t total = 0;
    for (const QueryableTrace& file : files) {
      total += CountSignals(file);
      EXPECT_EQ(file.Troubles(), "");
      EXPECT_EQ(file.Rows("select value from stats where name = 'ftrace_print_fallback'"), "0");
      EXPECT_EQ(file.Number("select count(*) from metadata where name = 'system_release'"), 1);
      EXPECT_EQ(
          file.Number(
              "select count(*) from ftrace_event join thread using (utid) where upid is null"),
          0);
    }
    EXPECT_EQ(total, 60000) << rule;
  }
}

// Files pile up behind the pipe, since its reader takes a page at a time.
TEST_F(ServiceTest, RotatedFilesFollowOneAnotherOnASlowPipe) {
  Write("reader.py", R"(import os, time
while page := os.read(0, 4096):
    os.write(1, page)
    time.sleep(0.4 if os.path.exists("crawl") else 0.005))");
  // The second outlasts the 10 s for which a file may take nothing after a stop.
  for (const auto& [before, pause] : {std::pair(":", 0), {"serve; touch crawl", 13}}) {
    Sh(fmt::format(R"({}; rm -f a.* pipe; mkfifo pipe
      python3 reader.py <pipe >a.pftrace & reader=$!
      tracerd --rotate-size 100kb -o - "${{SIGNALS[@]}}" >pipe 2>a.log & a=$!
      wait_for grep -qs 'tracerd: recording' a.log; workload signals 20000 40000
      kill $a; sleep {}; rm -f crawl; wait $a || {{ cat a.log >&2; false; }}; wait $reader)",
                   before, pause));
    EXPECT_GT(Read("a.pftrace").size(), 400 << 10) << before;
    EXPECT_EQ(CountSignals(Trace("a")), 20000) << before;
    EXPECT_EQ(Trace("a").Troubles(), "") << before;
  }
}

TEST_F(ServiceTest, KeepsOnlyTheLastFiles) {
  Sh(R"(start a --rotate-size 200kb --keep 2 "${SIGNALS[@]}"; workload signals 60000 200000; stop a; test ! -e a.0001.pftrace)");
  EXPECT_EQ(Traces("a.*.pftrace").size(), 2);
}

TEST_F(ServiceTest, ATriggerStartsOrStopsARecording) {
  const char* const script =
      "serve; start a -c c.pbtxt; workload signals 10 0; tracerd trigger go; "
      "wait_for grep -q 'tracerd: recording' a.log; workload signals 1 0; wait $a; rm ./*.log";
  const char* const config =
      "buffers {{ size_kb: 1024 }} trigger_config {{ trigger_mode: {} trigger_timeout_ms: 60000 "
      "triggers {{ name: 'go' stop_delay_ms: 1500 }} }}";
  WriteConfig(fmt::format(fmt::runtime(config), "START_TRACING"));
  Sh(script);
  EXPECT_EQ(CountSignals(Trace("a")), 1);
  Sh("wait_for test ! -e socket");
  WriteConfig(fmt::format(fmt::runtime(config), "STOP_TRACING"));
  Sh(script);
  EXPECT_EQ(CountSignals(Trace("a")), 11);
  EXPECT_EQ(Trace("a").Rows("select str_value from metadata where name = 'trace_trigger'"), "go");
}

TEST_F(ServiceTest, ATriggerThatNeverComesEndsTheRecordingAndSavesNoEvents) {
  WriteConfig(R"(buffers { size_kb: 1024 }
    trigger_config { trigger_mode: STOP_TRACING trigger_timeout_ms: 2000 triggers { name: "go" } })");
  Sh("start a -c c.pbtxt; workload signals 10 0; wait_for is_gone $a; wait $a");
  EXPECT_THAT(Read("a.log"), HasSubstr("no trigger came"));
  EXPECT_EQ(CountSignals(Trace("a")), 0);
}

TEST_F(ServiceTest, AKernelEventSavesTheTimeAroundItUpToItsRateLimit) {
  // --follow keeps the machine's other large processes from firing the trigger.
  Sh(R"(start a "${SIGNALS[@]}" --pid $$ --follow \
      --trigger-on 'kmem/rss_stat if size > 100000000' --after 2s --max-snapshots 1
    snapshot=a.snapshot-0001.pftrace

    # Too small to fire it. The wait is longer than --after.
    workload signals 10 0; workload hold 64 0; sleep 2.5
    test ! -e $snapshot

    # These signals come after the trigger has fired, and before the snapshot is due.
    workload hold 100 0; sleep 0.5; workload signals 5 0
    wait_for grep -q $snapshot a.log

    # Past the limit. A snapshot that was due would be saved by the stop.
    workload hold 100 0; sleep 0.5; stop a)");
  EXPECT_EQ(Sh("ls a.snapshot-*"), "a.snapshot-0001.pftrace");
  EXPECT_EQ(CountSignals(Trace("a.snapshot-0001")), 15);
}

TEST_F(ServiceTest, StartsRecordingsAtBootAndTellsInit) {
  WriteConfig("buffers { size_kb: 1024 }");
  EXPECT_EQ(Sh(R"(socat -u unix-recv:notify open:ready,creat & wait_for test -e notify
    mkdir traces; NOTIFY_SOCKET=$PWD/notify serve -c c.pbtxt --output-dir traces
    wait_for test -s ready; workload signals 6 0; stop service; cat ready)"),
            "READY=1");
  EXPECT_EQ(CountSignals(Trace("traces/c.0001")), 6);
}

}  // namespace
}  // namespace tracerd
