// What a crash, a stall, a full disk or another tracer does to a recording.

#include "base/strings.h"
#include "test/proto_view.h"
#include "test/shell_fixture.h"

namespace tracerd {
namespace {

using testing::HasSubstr;

class FaultTest : public LiveTest {};

TEST_F(FaultTest, AfterSigkillTheFileOpensAndTheNextStartCleansUp) {
  Write("c.pbtxt", R"(buffers { size_kb: 4096 } write_into_file: true file_write_period_ms: 250
    data_sources { config { name: "linux.ftrace" ftrace_config { ftrace_events: "signal_generate" } } })");
  Sh(R"sh(lookalike=$TRACING/instances/tracerd-of-another-$$; mkdir $lookalike; trap 'rmdir $lookalike' EXIT
    start a -c c.pbtxt; probes=$(probes_of $a)
    workload signals 1000 0; wait_for has_signals a 1000
    kill -STOP $probes
    test "$(own_instances)" = tracerd-$probes-0
    kill -KILL $a $probes; wait_for is_gone $probes
    tracerd -t 1ms memory
    test ! -e $TRACING/instances/tracerd-$probes-0
    test -d $lookalike)sh");
  EXPECT_EQ(CountSignals(Trace("a")), 1000);
  EXPECT_EQ(Trace("a").Troubles(), "trace_ends_early 1");
  EXPECT_THAT(Sh("tracerq info a.pftrace"), HasSubstr("the trace ends early"));
}

TEST_F(FaultTest, WhenTheProbesDieRecordingsGoOnAndMarkTheGap) {
  Sh(R"sh(serve; start a --name a "${SIGNALS[@]}"
    workload signals 10 0; tracerd snapshot a -o /dev/null
    first=$(probes_of $service); kill -KILL $first; wait_for is_gone $first
    has_restarted() { tracerd status --json | grep -q probes_restarted; }
    wait_for has_restarted; tracerd snapshot a -o /dev/null
    workload signals 200 0; stop a; stop service)sh");
  EXPECT_EQ(CountSignals(Trace("a")), 210);
  EXPECT_EQ(Trace("a").Troubles(), "lost_gaps_probes_restarted 1");
}

TEST_F(FaultTest, ANamedInstanceOutlivesNeitherItsProbesNorBothProcesses) {
  Sh(R"sh(instance=$TRACING/instances/named-$$; trap 'rmdir $instance 2>/dev/null || true' EXIT
    echo "data_sources { config { name: 'linux.ftrace' ftrace_config { instance_name: 'named-$$' } } }" >c.pbtxt
    serve; start a --name a -c c.pbtxt "${SIGNALS[@]}"; kill -KILL $(probes_of $service)
    has_restarted() { tracerd status --json | grep -q probes_restarted; }
    wait_for has_restarted; tracerd snapshot a -o /dev/null
    workload signals 20 0; stop a; stop service; unset TRACERD_SOCKET
    test ! -e $instance

    start b -c c.pbtxt "${SIGNALS[@]}"; probes=$(probes_of $b)
    kill -STOP $b $probes; kill -KILL $b $probes; wait_for is_gone $probes
    test -e $instance; tracerd -t 1ms memory; test ! -e $instance)sh");
  EXPECT_EQ(CountSignals(Trace("a")), 20);
}

TEST_F(FaultTest, CleanWaitsForADyingTracerdAndSparesALivingOne) {
  EXPECT_THAT(Sh(R"sh(start a "${SIGNALS[@]}"; tracerd clean 2>&1
    workload signals 5 0; stop a)sh"),
              HasSubstr("some changes stay"));
  EXPECT_EQ(CountSignals(Trace("a")), 5);
  Sh(R"sh(start b "${SIGNALS[@]}"; probes=$(probes_of $b); kill -STOP $b $probes
    (sleep 0.2; kill -KILL $b $probes) &
    tracerd clean; test ! -e $TRACING/instances/tracerd-$probes-0)sh");
}

TEST_F(FaultTest, FailedSnapshotsLeaveTheGoodOnes) {
  Write("c.pbtxt", R"(buffers { size_kb: 4096 } keep_files: 2
    trigger_config { trigger_mode: CLONE_SNAPSHOT triggers { name: "go" } })");
  EXPECT_EQ(Sh(R"sh(mkdir disk; mount -t tmpfs -o size=1m none disk; trap 'umount -l disk' EXIT
    serve
    tracerd -o disk/a.pftrace -c c.pbtxt "${SIGNALS[@]}" 2>a.log & a=$!
    wait_for grep -qs recording a.log
    has_fired() { (($(grep -c 'go fired' a.log) == $1)); }
    fire() { tracerd trigger go; wait_for has_fired $1; }
    fire 1; fire 2; workload signals 60000 200000; fire 3; fire 4
    grep -c 'snapshot failed: No space' a.log; ls disk)sh"),
            "2\na.pftrace\na.snapshot-0001.pftrace\na.snapshot-0002.pftrace");
}

TEST_F(FaultTest, TheSummaryCountsOnlyWhatASlowPipeGot) {
  Sh(R"sh(mkfifo a.pftrace go; (read -r <go; cat >got.pftrace) <a.pftrace &
    start a "${SIGNALS[@]}"; workload signals 500000 400000; echo >go; stop a; wait)sh");
  const QueryableTrace trace = Trace("got");
  EXPECT_GT(CountLost(trace), 0);
  EXPECT_THAT(Read("a.log"), HasSubstr(", " + FormatCount(CountSignals(trace)) + " events, "));
}

TEST_F(FaultTest, WhenTheServiceDiesTheProbesRestoreTracefsAndExit) {
  EXPECT_EQ(Sh(R"(serve; start a memory; probes=$(probes_of $service)
    instance=$TRACING/instances/tracerd-$probes-0; test -d $instance
    kill -KILL $service; wait_for is_gone $probes; test ! -e $instance
    wait $a || echo $?)"),
            "1");
}

TEST_F(FaultTest, OthersDontNoticeAClientThatDiesStallsOrSendsGarbage) {
  Sh(R"(serve; start good "${SIGNALS[@]}"; start dead "${SIGNALS[@]}"; start stopped "${SIGNALS[@]}"
    mkfifo blocked.pftrace; sleep 100 <blocked.pftrace & start blocked "${SIGNALS[@]}"
    kill -KILL $dead; kill -STOP $stopped
    head -c 100000 /dev/zero | tr '\0' '\377' | socat -u - unix:socket 2>/dev/null || true
    printf '\3\0\0\0abc' | socat -u - unix:socket
    (printf '\100\0'; sleep 100) | socat -u - unix:socket &
    workload signals 200000 400000
    only_the_dead_one_has_ended() { tracerd status | grep -q ', 3 recordings'; }
    PATIENCE=4 wait_for only_the_dead_one_has_ended; stop good)");
  EXPECT_EQ(CountSignals(Trace("good")), 200000);
  EXPECT_EQ(Trace("good").Troubles(), "");
}

TEST_F(FaultTest, AFullDiskLeavesAFileOfWholePackets) {
  const Outcome outcome = Try(
      R"(mkdir disk; mount -t tmpfs -o size=300k none disk; trap 'cp disk/a.pftrace .; umount disk' EXIT
    tracerd -o disk/a.pftrace "${SIGNALS[@]}" -- workload signals 100000 200000)");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("No space left on device"));
  EXPECT_THAT(outcome.err, HasSubstr("cut short"));
  EXPECT_THAT(outcome.err, testing::Not(HasSubstr("none lost")));
  EXPECT_FALSE(DecodeTrace(Read("a.pftrace")).Messages("packet").empty());
  EXPECT_GT(CountSignals(Trace("a")), 1000);
  EXPECT_EQ(Trace("a").Troubles(), "trace_ends_early 1");
}

TEST_F(FaultTest, AClosedPipeIsAnError) {
  const Outcome outcome = Try(
      R"(set -o pipefail; tracerd -o - "${SIGNALS[@]}" -- workload signals 100000 200000 | head -c 1000 >/dev/null)");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("Broken pipe"));
}

TEST_F(FaultTest, AServiceStoppedForTenSecondsLosesOnlyWhatItCounts) {
  const std::string growth_kb = Sh(R"sh(serve; start a "${SIGNALS[@]}" --pid $$ --follow
    probes=$(probes_of $service)
    anon() { awk '/RssAnon/ { print $2 }' /proc/$probes/status; }
    kill -STOP $service; workload signals 200000 100000; before=$(anon)
    workload signals 800000 100000; echo $(($(anon) - before))
    kill -CONT $service; stop a; stop service)sh");
  // The names of the test's new processes may queue up. Keeping the events would take tens of
  // MiB.
  EXPECT_LT(std::stoi(growth_kb), 2048);
  const QueryableTrace trace = Trace("a");
  EXPECT_GT(CountLost(trace), 0);
  EXPECT_EQ(CountSignals(trace) + CountLost(trace), 1000000);
}

TEST_F(FaultTest, AnotherToolAndASecondTracerdAreLeftAlone) {
  EXPECT_EQ(Sh(R"(other=$TRACING/instances/other-tool-$$; mkdir $other; trap 'rmdir $other' EXIT
    echo 1 >$other/events/signal/signal_generate/enable
    start a "${SIGNALS[@]}"; workload signals 10 0
    start b "${SIGNALS[@]}"; workload signals 100 0
    stop a; workload signals 1000 0; stop b; workload signals 1 0
    grep -c 'sig=10 .*comm=workload' $other/trace)"),
            "1111");
  EXPECT_EQ(CountSignals(Trace("a")), 110);
  EXPECT_EQ(CountSignals(Trace("b")), 1100);
}

}  // namespace
}  // namespace tracerd
