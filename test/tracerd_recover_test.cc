// `tracerd recover` on test/data/ring-1: a guest's ring, as the boot after an oops rescued it. Only
// the module's symbols are left in its kallsyms.

#include "test/shell_fixture.h"

namespace tracerd {
namespace {

using testing::HasSubstr;

class RecoverTest : public ShellTest {
 protected:
  void SetUp() override {
    ShellTest::SetUp();
    Sh("cp -rL $PROJECT/test/data/ring-1 ring; chmod -R u+w ring");
  }

  Outcome Recover() const { return Try("tracerd recover --tracefs ring -o crash.pftrace"); }
};

TEST_F(RecoverTest, ARingOfTheFirstFormatOpensWhole) {
  EXPECT_THAT(Recover().err, HasSubstr("the kernel panicked: Fatal exception"));
  const QueryableTrace trace = Trace("crash");
  EXPECT_EQ(trace.Troubles(), "");
  EXPECT_EQ(trace.Number("select count(*) from ftrace_event"), 239);
  EXPECT_EQ(trace.Rows("select cmdline like 'sh -exc %' from boot_end join thread using (utid) "
                       "join process using (upid)"),
            "1");
  EXPECT_THAT(trace.Text(trace.Number("select max(id) from ftrace_event where name = 'kmalloc'")),
              HasSubstr("[t_fields]"));
}

TEST_F(RecoverTest, AnExportKeepsTheCrashOnlyIfItReachesIt) {
  Recover();
  Sh("tracerq export crash.pftrace --format perfetto --from 1s -o late.pftrace\n"
     "tracerq export crash.pftrace --format perfetto --to 1s -o early.pftrace");
  EXPECT_EQ(Trace("late").Rows("select kind from boot_end"), "panic");
  EXPECT_EQ(Trace("early").Rows("select kind from boot_end"), "");
}

TEST_F(RecoverTest, ATornPageIsCountedAndTheRestIsRead) {
  Sh("head -c 4096 /dev/zero | tr '\\0' '\\377' | dd of=ring/per_cpu/cpu1/trace_pipe_raw bs=4096 "
     "seek=1 conv=notrunc");
  EXPECT_THAT(Recover().err, HasSubstr("Lost 1 stretch of unknown length in corrupt pages"));
  EXPECT_EQ(Trace("crash").Rows("select kind from boot_end"), "panic");
}

TEST_F(RecoverTest, ARefusalLeavesAnEarlierTraceAlone) {
  Write("crash.pftrace", "earlier");
  Sh("truncate -s 0 ring/per_cpu/*/*");
  const Outcome empty = Recover();
  EXPECT_EQ(empty.status, 1);
  EXPECT_THAT(empty.err, HasSubstr("the ring "));
  Sh("truncate -s 100 ring/boot");
  EXPECT_THAT(Recover().err, HasSubstr("ring/boot is damaged"));
  EXPECT_EQ(Read("crash.pftrace"), "earlier");
}

TEST_F(RecoverTest, AServiceGoesOnWithoutTheRing) {
  Sh("tracerd serve --persistent --socket socket --tracefs $PROJECT/kernel_formats/x86_64-6.12 "
     "2>log &\n"
     "wait_for grep -qs serving log; tracerd status --socket socket; kill $!; wait $!");
  EXPECT_THAT(Read("log"), HasSubstr("a crash will leave no trace"));
}

TEST_F(RecoverTest, WhatCouldKeepThePanicOutIsBadUsage) {
  for (const std::string flags :
       {"--pid 1", "--cgroup /", "-o file", "--trigger-on oom/mark_victim", "--rotate-time 1h"}) {
    const Outcome outcome = Try("tracerd --persistent " + flags);
    EXPECT_EQ(outcome.status, 2) << flags;
    EXPECT_THAT(outcome.err, HasSubstr("persistent")) << flags;
  }
}

}  // namespace
}  // namespace tracerd
