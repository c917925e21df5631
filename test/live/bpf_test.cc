// RSS and pages from BPF, on this machine's kernel.

#include "test/live/bpf_fixture.h"

namespace tracerd {
namespace {

using testing::HasSubstr;
using testing::Not;

class LiveBpf : public LiveBpfTest {
 protected:
  void SetUp() override {
    LiveBpfTest::SetUp();
    if (IsSkipped()) return;
    // Other tests and tools on this machine may be running the workload too.
    Sh(R"sh(cp "$(command -v workload)" stepper)sh");
  }

  int64_t CountRssEvents(const std::string& name) const {
    return static_cast<int64_t>(
        Trace(name).Number("select count(*) from ftrace_event e join thread t using (utid) where "
                           "e.name = 'rss_stat' and t.name = 'stepper'"));
  }
};

TEST_F(LiveBpf, TheStepIsSettableAndAnEventThatIsNamedStaysExact) {
  Sh(R"(start default memory; start coarse memory --rss-step 8mb
    start named memory kmem/rss_stat; start off memory --rss-step off
    ./stepper hold 64 0
    for name in default coarse named off; do stop $name; done)");
  EXPECT_THAT(CountRssEvents("default"), testing::AllOf(testing::Ge(100), testing::Le(300)));
  EXPECT_THAT(CountRssEvents("coarse"), testing::AllOf(testing::Ge(8), testing::Le(40)));
  EXPECT_GT(CountRssEvents("named"), 500);
  EXPECT_EQ(CountRssEvents("off"), CountRssEvents("named"));
  EXPECT_THAT(Read("default.log"), HasSubstr("in steps of 512.0 KiB, with BPF"));
  EXPECT_THAT(Read("named.log"), Not(HasSubstr("in steps")));
}

TEST_F(LiveBpf, TheSizeAtAnExitIsExactHoweverLargeTheStep) {
  Sh(R"(start coarse memory --rss-step 64mb; start exact kmem/rss_stat
    ./stepper hold 21 0
    stop coarse; stop exact)");
  const std::string peak =
      "select max(value) from counter c join process_counter_track t on t.id = track_id join "
      "process p using (upid) where t.name = 'mem.rss.anon' and p.program = 'stepper'";
  EXPECT_GT(Trace("exact").Number(peak), 21 << 20);
  EXPECT_NEAR(Trace("coarse").Number(peak), Trace("exact").Number(peak), 16 << 10);
}

TEST_F(LiveBpf, ATriggerOnASizeFires) {
  Sh(R"(start a memory --trigger-on 'rss_stat if member == 1 && size > 700000000' --max-snapshots 1
    ./stepper hold 700 0
    wait_for grep -q saved a.log
    stop a)");
  EXPECT_EQ(
      Trace("a.snapshot-0001").Rows("select str_value from metadata where name = 'rss_source'"),
      "BPF");
}

TEST_F(LiveBpf, AFullRingIsCountedAsLoss) {
  Sh(R"sh(start a memory --rss-step 16kb --page-sample off
    probes=$(probes_of $a)
    kill -STOP $probes
    workload memory 800000 0 0 & workload memory 800000 0 0; wait $!
    kill -CONT $probes
    stop a)sh");
  EXPECT_GT(CountLost(Trace("a")), 1000);
}

TEST_F(LiveBpf, WithoutTheCapabilitiesItRecordsAllTheSameAndSaysWhy) {
  const Outcome outcome =
      Try("setpriv --bounding-set -bpf,-perfmon,-sys_admin tracerd memory -o a.pftrace -- "
          "./stepper hold 32 0");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("no BPF: it takes CAP_BPF and CAP_PERFMON"));
  EXPECT_THAT(outcome.err, HasSubstr("pages are sampled with ftrace's filters"));
  EXPECT_GT(CountRssEvents("a"), 60);
}

}  // namespace
}  // namespace tracerd
