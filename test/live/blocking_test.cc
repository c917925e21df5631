// While one recording waits for something, the rings of another are still drained.

#include "test/shell_fixture.h"

namespace tracerd {
namespace {

using testing::HasSubstr;

class BlockingTest : public LiveTest {
 protected:
  // Defines `probes_answer`: a snapshot comes only after the probes' loop has drained the rings.
  static constexpr const char* kStartOther = R"(serve; start other --name other "${SIGNALS[@]}"
    probes_answer() { workload signals 10 0; tracerd snapshot other -o now.pftrace; }
  )";
};

TEST_F(BlockingTest, AnAtraceThatHangsIsKilledAndHoldsUpNoOtherRecording) {
  Write("bin/atrace",
        "#!/bin/sh\n[ $1 = --async_stop ] || { echo $$ >atrace.pid; exec sleep 90; }\n");
  Sh(std::string("chmod +x bin/atrace; PATH=$PWD/bin:$PATH\n") + kStartOther + R"(
    printf 'data_sources { config { name: "linux.ftrace" ftrace_config { atrace_categories: "gfx" instance_name: "test-%d" } } }' $$ >c.pbtxt
    tracerd -c c.pbtxt -o slow.pftrace -t 1ms 2>slow.log & slow=$!
    wait_for test -s atrace.pid
    probes_answer; kill -0 $(cat atrace.pid)
    wait $slow; is_gone $(cat atrace.pid); stop other; stop service)");
  EXPECT_EQ(CountSignals(Trace("now")), 10);
  EXPECT_THAT(Read("slow.log"), HasSubstr("did not end within 5 s"));
}

TEST_F(BlockingTest, WaitingForAnotherTracerdsSetUpHoldsUpNoOtherRecording) {
  Sh(std::string(kStartOther) + R"(
    exec 9<$TRACING/instances; flock 9
    tracerd -o slow.pftrace -t 1ms signal_deliver 2>slow.log 9<&- & slow=$!
    is_starting() { tracerd status | grep -q starting; }
    wait_for is_starting
    probes_answer; is_starting
    exec 9<&-; wait $slow; stop other; stop service)");
  EXPECT_EQ(CountSignals(Trace("now")), 10);
}

}  // namespace
}  // namespace tracerd
