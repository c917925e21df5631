// config/history.pbtxt, on this machine's kernel.

#include "test/live/bpf_fixture.h"

namespace tracerd {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class LiveHistory : public LiveBpfTest {
 protected:
  double MebibytesOf(const std::string& column, const std::string& program) const {
    return static_cast<double>(
               Trace("a").Number("select max(" + column + ") from process_memory join process " +
                                 "using (upid) where program = '" + program + "'")) /
           (1 << 20);
  }
};

TEST_F(LiveHistory, AProcessThatNoPollSawHasItsOwnPeak) {
  // The second inherits a large address space, and drops it with `exec`.
  Sh(R"sh(cp "$(command -v workload)" spiker; cp "$(command -v workload)" small
    start a -c $PROJECT/config/history.pbtxt
    ./spiker spike 200 0
    bash -c 'ballast=$(head -c 50M /dev/zero | tr "\0" x); ./small hold 1 0; true'
    stop a)sh");
  EXPECT_NEAR(MebibytesOf("peak_rss", "spiker"), 203, 4);
  EXPECT_NEAR(MebibytesOf("peak_rss", "small"), 4, 3);
  EXPECT_EQ(Trace("a").Rows("select count(*) from ftrace_event where name = 'rss_stat'"), "0");
}

TEST_F(LiveHistory, AProgramThatAWrapperExecutesHasItsSizesAtOnce) {
  Sh(R"sh(cp "$(command -v workload)" wrapped
    tracerd -c $PROJECT/config/history.pbtxt -o a.pftrace -- ./wrapped hold 40 0)sh");
  EXPECT_NEAR(MebibytesOf("peak_anon", "wrapped"), 40, 1);
}

TEST_F(LiveHistory, WhatAChildInheritsBetweenTwoPollsCountsOnce) {
  Sh(R"sh(cp "$(command -v workload)" forker
    tracerd -c $PROJECT/config/history.pbtxt -o a.pftrace -- ./forker fork 60 0)sh");
  EXPECT_NEAR(
      Trace("a").Number("select peak_size >> 20 from program_memory where program = 'forker'"), 60,
      3);
}

TEST_F(LiveHistory, APeakFromBeforeTheRecordingIsNotOneInIt) {
  Sh(R"sh(cp "$(command -v workload)" veteran
    ./veteran spike 200 100000 &
    veteran=$!
    wait_for grep -q 'VmHWM:.* 2[0-9]\{5\} kB' /proc/$veteran/status
    wait_for grep -q 'VmRSS:.* [0-9]\{4\} kB' /proc/$veteran/status
    start a -c $PROJECT/config/history.pbtxt
    kill $veteran; wait $veteran || true
    stop a)sh");
  EXPECT_LT(MebibytesOf("peak_rss", "veteran"), 10);
}

TEST_F(LiveHistory, ALeakIntoTmpfsHasItsWriter) {
  Sh(R"sh(mkdir spool; mount -t tmpfs x spool; cp "$(command -v head)" leaker
    start a -c $PROJECT/config/history.pbtxt
    for _ in $(seq 50); do ./leaker -c 2M /dev/zero >>spool/log; sleep 0.1; done
    stop a; umount spool)sh");
  EXPECT_THAT(Sh("tracerq report --all a.pftrace"),
              ContainsRegex("Shared memory grew by .*/spool/log on tmpfs.* written by .*leaker"));
}

TEST_F(LiveHistory, ALargeFallCallsForAnInventory) {
  const std::string inventories = Sh(R"sh(mkdir spool; mount -t tmpfs x spool
    head -c 200M /dev/zero >spool/gone; head -c 30M /dev/zero >spool/kept
    start a -c $PROJECT/config/history.pbtxt
    rm spool/gone; sleep 8; echo more >>spool/kept
    stop a; umount spool
    tracerq query --format csv a.pftrace "select count(*) as after_fall from memory_inventory
      where name like '%/spool/kept' and size = 30 << 20
        and ts > (select max(ts) from memory_inventory where name like '%/spool/gone')")sh");
  EXPECT_THAT(inventories, ContainsRegex("after_fall\\s+[1-9]"));
}

TEST_F(LiveHistory, WithoutBpfItPollsAndSaysWhatItLacks) {
  const Outcome outcome = Try(
      "tracerd -c $PROJECT/config/history.pbtxt --no-bpf -o a.pftrace -- workload hold 32 2500");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("pages are not sampled: no BPF"));
  EXPECT_THAT(outcome.err, HasSubstr("sizes are only polled"));
  EXPECT_GT(MebibytesOf("peak_anon", "workload"), 31);
}

}  // namespace

}  // namespace tracerd
