// No part that hangs keeps another waiting for ever.

#include "test/shell_fixture.h"

namespace tracerd {
namespace {

using testing::HasSubstr;

class HangTest : public LiveTest {};

TEST_F(HangTest, HungProbesAreReplacedAndSignalsStillEndARecording) {
  Sh(R"sh(start alone "${SIGNALS[@]}"; serve; start a --name a "${SIGNALS[@]}"
    workload signals 10 0; tracerd snapshot a -o /dev/null; wait_for has_signals alone 10
    hung=$(probes_of $service); kill -STOP $hung $(probes_of $alone)
    kill -INT $alone; sleep 1.5; kill -TERM $alone
    PATIENCE=30 wait_for is_gone $hung; wait $alone
    has_restarted() { tracerd status --json | grep -q probes_restarted; }
    wait_for has_restarted; tracerd snapshot a -o /dev/null
    workload signals 200 0; stop a; stop service)sh");
  EXPECT_EQ(CountSignals(Trace("a")), 210);
  EXPECT_EQ(CountSignals(Trace("alone")), 10);
  for (const char* name : {"a", "alone"})
    EXPECT_EQ(Trace(name).Troubles(), "lost_gaps_probes_restarted 1") << name;
}

TEST_F(HangTest, AnUnreadPipeHoldsUpNeitherAStopNorAShutdown) {
  Sh(R"sh(unread() { mkfifo $1.pftrace; sleep 90 <$1.pftrace & start $1 --name $1 "${SIGNALS[@]}"; }
    unread alone; serve; unread a; unread b; workload signals 20000 0
    kill $alone; fails tracerd stop a 2>stop.txt
    stop service; fails wait $a; fails wait $b; fails wait $alone)sh");
  for (const char* log : {"stop.txt", "a.log", "b.log", "alone.log"})
    EXPECT_THAT(Read(log), HasSubstr("cannot write the trace: nothing has read it for 10 s"))
        << log;
}

TEST_F(HangTest, AProcessThatCannotBeReadCostsNeitherASnapshotNorAStopItsMoment) {
  Sh(R"sh(sleep 90 & stuck=$!; mkfifo never
    start a -c $PROJECT/config/mem.pbtxt --pid $$ --follow -b 4mb --after 100ms \
      --trigger-on 'signal_generate if sig == 12'
    mount --bind never /proc/$stuck/status; trap 'umount -l /proc/$stuck/status' EXIT
    workload signals 1000000 20000 &
    is_opening_the_fifo() { grep -qsE 'wait_for_partner|fifo_open' /proc/$(probes_of $a)/task/*/wchan; }
    wait_for is_opening_the_fifo
    trap : USR2; kill -USR2 $$; wait_for grep -q snapshot-0001 a.log
    kill -USR2 $$; stop a)sh");
  for (const char* file : {"a.snapshot-0001", "a"})
    EXPECT_GE(Trace(file).Number("select count(*) from \"signal/signal_generate\" where sig = 12"),
              1)
        << file;
}

TEST_F(HangTest, ClientsGiveUpOnAServiceThatDoesNotAnswer) {
  Sh(R"sh(serve; start a --name a "${SIGNALS[@]}"; workload signals 10 0
    kill -STOP $service; kill $a
    tracerd -t 1s -o b.pftrace signal_generate 2>b.log & b=$!
    fails tracerd status 2>status.txt; fails wait $a; fails wait $b
    kill -CONT $service; stop service)sh");
  for (const char* log : {"status.txt", "a.log", "b.log"})
    EXPECT_THAT(Read(log), HasSubstr("the service has not answered")) << log;
  EXPECT_EQ(CountSignals(Trace("a")), 10);
}

}  // namespace
}  // namespace tracerd
