// A recording with stacks holds no file of a program that has gone.

#include "test/live/stack_fixture.h"

namespace tracerd {
namespace {

using testing::HasSubstr;

class LiveHeldFiles : public LiveStackTest {
 protected:
  void SetUp() override {
    LiveStackTest::SetUp();
    if (IsSkipped()) return;
    Sh(R"sh(mkdir disk; mount -t tmpfs none disk; cp "$(command -v billing)" disk)sh");
  }

  void TearDown() override {
    Try("umount -l disk second");
    LiveStackTest::TearDown();
  }

  // `wait_for` gives up before an idle unwinder ends, which would pass for letting go.
  std::string Run(const std::string& script) const {
    return Sh(R"sh(RINGS=(--stack-on 'signal_generate if sig == 12')
      unwinder_has() { ls -l /proc/$(cat /proc/$(probes_of $a)/task/*/children | tr -d ' ')/fd | grep -q "$1"; }
      )sh" + script);
  }

  std::string Stacks() const {
    return Trace("a").Rows("select distinct stack_str(callsite_id) from perf_sample");
  }
};

TEST_F(LiveHeldFiles, TheFileSystemOfAProgramThatHasExitedCanBeUnmounted) {
  Run(R"(start a memory --stacks --page-sample 64kb --pid $$ --follow
    disk/billing mmap 8 1 gate & pid=$!
    touch gate; wait_for test -e gate.done; wait_for unwinder_has disk/billing
    kill $pid; wait_for umount disk; stop a)");
}

TEST_F(LiveHeldFiles, ADeletedProgramAndItsDebugFileGiveTheirSpaceBack) {
  Run(R"sh(objcopy --only-keep-debug disk/billing disk/billing.debug
    objcopy --strip-all --add-gnu-debuglink=disk/billing.debug disk/billing
    is_empty() { (($(df --output=used disk | tail -n 1) == 0)); }
    start a "${RINGS[@]}"
    disk/billing none 0; wait_for unwinder_has billing.debug
    rm disk/*; wait_for is_empty; stop a)sh");
  EXPECT_THAT(Stacks(), HasSubstr(";main;RingBell;kill;"));
}

TEST_F(LiveHeldFiles, AProgramThatIsRunAgainAfterItsFileWasClosedHasItsNames) {
  Run(R"sh(start a "${RINGS[@]}"
    is_closed() { ! unwinder_has disk/billing; }
    disk/billing none 0; wait_for unwinder_has disk/billing; wait_for is_closed
    disk/billing none 0; stop a)sh");
  EXPECT_EQ(Trace("a").Number("select count(*) from perf_sample where stack_str(callsite_id) glob "
                              "'_start;*;main;RingBell;kill;*'"),
            2);
}

TEST_F(LiveHeldFiles, AMountIsLetGoThoughItsFileIsStillRunThroughAnother) {
  Run(R"sh(mkdir second; mount --bind disk second
    start a "${RINGS[@]}"
    second/billing none 0; wait_for unwinder_has second/billing
    run_and_unmount() { disk/billing none 0; umount second; }
    wait_for run_and_unmount; stop a)sh");
}

TEST_F(LiveHeldFiles, TheNamesOfMadeCodeAreLetGo) {
  Run(R"sh(start a "${RINGS[@]}"
    awkward jit & jit=$!; wait $jit; wait_for unwinder_has perf-$jit.map; rm /tmp/perf-$jit.map
    is_closed() { ! unwinder_has perf-$jit.map; }
    wait_for is_closed; stop a)sh");
}

class LiveHeldAllocator : public LiveHeldFiles {
 protected:
  // Its malloc is its own, so the probes are in its file. It waits for the file `gate`.
  void Build(const std::string& ending) const {
    Write("a.c",
          "#include <stdlib.h>\n#include <unistd.h>\nvoid* volatile kept;\n"
          "int main() { while (access(\"gate\", F_OK)) usleep(10000);\n"
          "kept = malloc(3 << 20);" +
              ending + "}");
    Sh("gcc -static -o disk/own a.c");
  }
};

TEST_F(LiveHeldAllocator, ProbesLeaveAProcessThatItsParentHasNotWaitedFor) {
  Build("return 0;");
  Run(R"sh(sh -c 'disk/own & echo $! >pid; exec sleep 100' & parent=$!
    wait_for test -s pid; wait_for grep -qx own /proc/$(cat pid)/comm
    start a memory --heap --pid $(cat pid) --pid $parent
    touch gate; wait_for umount disk; stop a)sh");
  EXPECT_EQ(HeldBy("a", "heap", "*;main"), 3);
}

TEST_F(LiveHeldAllocator, ProbesLeaveAProgramThatHasStartedAnother) {
  Build(R"(execlp("billing", "billing", "malloc", "8", "1", "second-gate", NULL);)");
  Run(R"sh(disk/own & pid=$!
    wait_for grep -qx own /proc/$pid/comm
    start a memory --heap --pid $pid
    touch gate; wait_for umount disk
    touch second-gate; wait_for test -e second-gate.done; stop a)sh");
  EXPECT_NEAR(HeldBy("a", "heap", "*;SaveInvoice"), 8, 2);
}

}  // namespace
}  // namespace tracerd
