// The regression gate, on recordings of real processes.

#include "test/shell_fixture.h"

namespace tracerd {
namespace {

using testing::HasSubstr;

class GateTest : public LiveTest {
 protected:
  void SetUp() override {
    LiveTest::SetUp();
    Record("before", "workload hold 50 600");
  }

  void Record(const std::string& name, const std::string& script) const {
    Sh("tracerd --config $PROJECT/config/mem.pbtxt --follow -o " + name + " -- sh -c '" + script +
       "'");
  }

  // "passes", or what was said.
  std::string Judge(const std::string& script) const {
    Record("after", script);
    const Outcome outcome = Try("tracerq diff before after --fail-above 40mb");
    return outcome.status == 0 ? "passes" : outcome.err;
  }
};

TEST_F(GateTest, FailsWhenOneWorkerBecomesFour) {
  EXPECT_THAT(Judge("for i in 1 2 3 4; do workload hold 50 1500 & done; wait"),
              HasSubstr("workload grew by 1"));
  EXPECT_THAT(Sh("tracerq report --all after"), HasSubstr("of that was workload, in 4 processes"));
}

TEST_F(GateTest, FailsWhenTheHeapMovesToTmpfs) {
  EXPECT_THAT(Judge("mkdir ram; mount -t tmpfs ram ram; head -c 150M /dev/zero >ram/file; sleep 1; "
                    "umount ram"),
              HasSubstr("the total grew by"));
}

TEST_F(GateTest, TheTraceHasOnlyTheTreeAndMeminfoFromBeforeIt) {
  Sh("cp before before.pftrace");
  const QueryableTrace trace = Trace("before");
  EXPECT_EQ(trace.Rows("select program from process_memory join process using (upid) where program "
                       "not in ('sh', 'workload')"),
            "");
  EXPECT_LT(trace.Number("select min(ts) from counters where name = 'Shmem'"),
            trace.Number("select min(ts) from ftrace_event where name = 'sched_process_exec'"));
}

TEST_F(GateTest, ForkedChildrenPassOnlyIfTheyDoNotCopyEvenBesideABusyNeighbour) {
  Sh(R"(workload memory 100000000 300000 0 & neighbour=$!
    for written in 0 100; do
      tracerd memory --follow -o $written.pftrace -- workload fork 100 $written
    done
    kill $neighbour)");
  EXPECT_EQ(Try("tracerq report 0.pftrace --fail-above 150mb").err, "");
  EXPECT_EQ(Try("tracerq report 100.pftrace --fail-above 150mb").status, 1);
  EXPECT_EQ(Try("tracerq diff 0.pftrace 100.pftrace --fail-above 40mb").status, 1);
}

TEST_F(GateTest, FailsWhenTmpfsTakesThePlaceOfAnOlderFile) {
  Sh("mkdir ram; mount -t tmpfs ram ram; head -c 150M /dev/zero >ram/old; "
     "tracerd memory --follow -o a.pftrace -- sh -c 'rm ram/old; head -c 150M /dev/zero >ram/new; "
     "sleep 1.5'; umount ram");
  EXPECT_THAT(Try("tracerq report a.pftrace --fail-above 100mb").err,
              HasSubstr("the total peaked at"));
}

TEST_F(GateTest, FailsWhenTheCommandDoes) {
  EXPECT_THAT(Judge("workload hold 10 0; exit 3"), HasSubstr("its command failed, with status 3"));
}

TEST_F(GateTest, PassesFromAnotherDirectory) {
  Sh("mkdir elsewhere; cp $(command -v workload) elsewhere");
  EXPECT_EQ(Judge("elsewhere/workload hold 50 600"), "passes");
}

}  // namespace
}  // namespace tracerd
