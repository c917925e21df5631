// Which code holds the memory: --heap, --stacks and --kernel-heap, on optimized programs without
// frame pointers.

#include "test/live/stack_fixture.h"

namespace tracerd {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class LiveHeap : public LiveStackTest {
 protected:
  // Of a trace of `billing WAY 40`.
  void ExpectLeakIsNamed(const std::string& trace, const std::string& kind) const {
    EXPECT_NEAR(HeldBy(trace, kind, "*;HandleRequests;SaveInvoice*"), 40, 8) << trace;
    EXPECT_LT(HeldBy(trace, kind, "*FormatReply*"), 2) << trace;
    EXPECT_THAT(
        Sh("tracerq report --process billing " + trace + ".pftrace"),
        ContainsRegex(
            R"(billing \(pid [0-9]+\) [^\n]*MiB of it (is|was) still held from SaveInvoice \(billing.cc:[0-9]+\), called by HandleRequests\.)"));
    EXPECT_EQ(Trace(trace).Troubles(), "");
  }
};

// libstdc++ has no frame pointers, and its `new` lies between the caller and malloc.
TEST_F(LiveHeap, TheFunctionThatCalledNewIsNamed) {
  for (const std::string way : {"new", "vector"}) {
    Sh("tracerd -q memory --heap -o " + way + ".pftrace -- billing " + way + " 40");
    ExpectLeakIsNamed(way, "heap");
  }
}

TEST_F(LiveHeap, TheLineIsThatOfTheCallAndNotOfItsReturn) {
  const Outcome outcome = Try("tracerd memory --heap -o a.pftrace -- billing malloc 40");
  ExpectLeakIsNamed("a", "heap");
  EXPECT_THAT(outcome.err,
              ContainsRegex(R"(following its heap cost billing \(pid [0-9]+\) about .* calls)"));
  const std::string line =
      Sh("grep -n 'The line of malloc' $PROJECT/test/stacks/billing.cc | cut -d : -f 1");
  EXPECT_EQ(Trace("a").Rows("select stack_code(callsite_id) from live_memory where ts = (select "
                            "max(ts) from live_memory) order by size desc limit 1"),
            "SaveInvoice (billing.cc:" + line + ")");
}

TEST_F(LiveHeap, ThreadsOfAProcessThatWasRunningAlreadyAddUp) {
  Sh(R"(billing malloc 40 8 gate & pid=$!
    start a memory --heap --pid $pid
    touch gate; wait_for test -e gate.done; stop a)");
  ExpectLeakIsNamed("a", "heap");
}

TEST_F(LiveHeap, OtherAllocatorsAreSeen) {
  for (const std::string library : {"libtcmalloc_minimal.so.4", "libjemalloc.so.2"}) {
    Sh("rm -f gate*; LD_PRELOAD=" + library + R"( billing new 40 2 gate & pid=$!
      wait_for grep -q 'lib[a-z]*malloc' /proc/$pid/maps
      start a memory --heap --pid $pid
      touch gate; wait_for test -e gate.done; stop a)");
    ExpectLeakIsNamed("a", "heap");
  }
}

TEST_F(LiveHeap, ACommandsOwnAllocatorIsProbedFromItsFirstCall) {
  Sh(R"(echo 'void *malloc(unsigned long), *volatile kept; int main() { kept = malloc(3 << 20); }' >a.c
    gcc -static -o static a.c; gcc -o linked a.c -l:libjemalloc.so.2
    for name in static linked; do tracerd -q memory --heap -o $name.pftrace -- ./$name; done)");
  EXPECT_EQ(HeldBy("static", "heap", "*;main"), 3);
  EXPECT_EQ(HeldBy("linked", "heap", "*;main"), 3);
}

TEST_F(LiveHeap, EachWayToAllocateCountsOnceAndAnExecEndsAll) {
  Sh(R"(tracerd -q memory --heap -o ways.pftrace -- awkward ways
    tracerd -q memory --heap -o exec.pftrace -- awkward exec sleep 0.3)");
  EXPECT_EQ(HeldBy("ways", "heap", "*;KeepInEachWay*"), 5);
  EXPECT_EQ(HeldBy("exec", "heap", "*;KeepInEachWay*"), 0);
}

TEST_F(LiveHeap, TheLastBlockOfABusySiteHasItsTrueSize) {
  Sh("tracerd -q memory --heap -o a.pftrace -- awkward grow");
  EXPECT_EQ(HeldBy("a", "heap", "*;GrowBuffer"), 20);
}

TEST_F(LiveHeap, AProgramThatFreesAllIsNotAccused) {
  Sh("tracerd -q memory --heap -o a.pftrace -- billing none 10");
  const std::string report = Sh("tracerq report a.pftrace --process billing");
  EXPECT_THAT(report, HasSubstr("had freed all but"));
  EXPECT_THAT(report, Not(HasSubstr("held from")));
}

TEST_F(LiveHeap, ACommandsChildrenAreFollowed) {
  Sh(R"(tracerd -q memory --heap -o a.pftrace -- sh -c '
    billing malloc 40 1 gate & sleep 1.5; touch gate; until [ -e gate.done ]; do sleep 0.1; done; kill $!')");
  EXPECT_NEAR(HeldBy("a", "heap", "*SaveInvoice"), 40, 8);
}

TEST_F(LiveHeap, AStaticProgramWithoutSymbolsIsSaidToHaveNoAllocator) {
  const Outcome outcome = Try(
      R"(echo 'int usleep(int); int main() { return usleep(800000); }' | gcc -x c -static -s -o bare -
    tracerd -q memory --heap -o a.pftrace -- ./bare)");
  EXPECT_THAT(outcome.err, ContainsRegex("The heap of bare .* its symbols have no malloc"));
}

TEST_F(LiveHeap, AProcessThatPaysTooMuchIsLetGoAndThatIsSaid) {
  const Outcome outcome = Try(R"(awkward calls 100000000000 & pid=$!
    start a memory --heap --heap-budget 10% --pid $pid
    wait_for grep -q 'The probes took' a.log; stop a; cat a.log >&2)");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("warning: The probes took over 10% of the time of awkward"));
  EXPECT_THAT(Sh("tracerq report a.pftrace"), HasSubstr("so its heap is known only until"));
}

TEST_F(LiveHeap, PagesAreNamedByTheirFirstTouchAndFilesAreLeftOut) {
  Sh(R"(billing mmap 40 4 gate &
    start a memory --stacks --page-sample 64kb
    dd if=/dev/zero of=file bs=1M count=30 status=none
    touch gate; wait_for test -e gate.done; sleep 0.3; stop a)");
  ExpectLeakIsNamed("a", "pages");
  EXPECT_EQ(Trace("a").Number("select count(*) from memory_site join process using (upid) where "
                              "program = 'dd' and size > 8000000 and heap_name != 'pages.shared'"),
            0);
}

// There the scratch buffer is the first to touch nearly every page that the leak then keeps.
TEST_F(LiveHeap, FirstTouchesInAHeapAreNotPresentedAsTheLeak) {
  Sh(R"(billing malloc 60 2 gate & echo $! >pid
    start a memory --stacks
    touch gate; wait_for test -e gate.done; sleep 0.3; stop a)");
  const std::string report = Sh("tracerq report a.pftrace --process billing");
  EXPECT_THAT(report, HasSubstr("run `tracerd memory --heap --pid " + Sh("cat pid") + "`"));
  EXPECT_THAT(report, Not(HasSubstr("FormatReply")));
  EXPECT_THAT(Sh("tracerq export --format folded a.pftrace"), Not(HasSubstr("FormatReply")));
}

TEST_F(LiveHeap, ALaterFileOfASeriesHasTheStacksThatStillHoldMemory) {
  Sh(R"(billing malloc 40 1 gate & pid=$!
    start a memory --heap --pid $pid --rotate-time 300ms
    touch gate; wait_for test -e gate.done; sleep 1.2; stop a
    cp $(ls a.*.pftrace | tail -n 1) last.pftrace)");
  EXPECT_NEAR(HeldBy("last", "heap", "*SaveInvoice"), 40, 8);
  EXPECT_EQ(Trace("last").Rows("select total(growth) from memory_site"), "0");
  EXPECT_EQ(Trace("last").Troubles(), "");
  EXPECT_THAT(Sh("tracerq report last.pftrace"), HasSubstr("still held from SaveInvoice"));
}

TEST_F(LiveHeap, TheKernelsObjectsHaveWholeStacks) {
  Sh(R"(start a memory --kernel-heap
    perl -e 'stat "missing-$_" for 1 .. 60000'; stop a)");
  EXPECT_NEAR(HeldBy("a", "kernel", "*;do_syscall_64;*;d_alloc*") +
                  HeldBy("a", "kernel", "*;el0_svc;*;d_alloc*"),
              11, 3);
}

TEST_F(LiveHeap, StrippedCodeHasOffsetsUntilItsSymbolsAreGiven) {
  Sh(R"sh(mkdir -p device symbols/deep
    cp "$(command -v billing)" symbols/deep/any-name; strip -o device/billing symbols/deep/any-name
    tracerd -q memory --heap -o a.pftrace -- device/billing malloc 40)sh");
  EXPECT_THAT(Sh("tracerq report a.pftrace"),
              ContainsRegex("held from billing\\+0x[0-9a-f]+, .*--symbols"));
  EXPECT_THAT(Sh("tracerq --symbols symbols report a.pftrace"),
              HasSubstr("held from SaveInvoice (billing.cc:"));
  EXPECT_THAT(Sh("tracerq export --format folded a.pftrace --symbols device --symbols symbols"),
              HasSubstr(";main;HandleRequests;SaveInvoice "));
}

}  // namespace
}  // namespace tracerd
