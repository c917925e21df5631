// Which code holds the memory: --heap, --stacks and --kernel-heap, on optimized programs without
// frame pointers.
//
// All processes' stacks wait in one queue for the unwinder, and a build beside the test can fill
// it. So --stacks is given only the test's own processes.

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
        Sh("tracerq report --all --process billing " + trace + ".pftrace"),
        ContainsRegex(
            R"(billing \(pid [0-9]+\) [^\n]*MiB of it (is|was) still held from SaveInvoice \(billing.cc:[0-9]+\), called by HandleRequests\.)"));
    EXPECT_EQ(Trace(trace).Troubles(), "");
  }

  // Records `brittle CASES` with that library preloaded into a.pftrace, and returns its status.
  std::string RunBrittle(const std::string& cases, const std::string& allocator) const {
    return Sh("rm -f gate*; ulimit -c 0; LD_PRELOAD=" + allocator + " brittle " + cases +
              R"( gate & pid=$!
      wait_for test -e gate.waits
      start a memory --heap --pid $pid
      touch gate; status=0; wait $pid || status=$?
      kill $a 2>/dev/null || true; wait $a; echo $status)");
  }
};

TEST_F(LiveHeap, PagesThatTheKernelMovesKeepTheirCodeUntilTheirProcessEnds) {
  const std::string huge_kb = Sh(R"(billing mmap 64 1 gate & pid=$!
    echo $pid >pid
    start a memory --stacks --page-sample 64kb --pid $$ --pid $pid --follow
    start b memory --page-sample 64kb
    touch gate; wait_for test -e gate.done
    hog collapse-pid $pid & wait_for test -e taken
    awk '/AnonHugePages/ { print $2 }' /proc/$pid/smaps_rollup
    stop a; kill $pid; wait $pid || true; stop b)");
  ASSERT_GT(std::stoll(huge_kb), 32 << 10);
  EXPECT_NEAR(HeldBy("a", "pages", "*;SaveInvoice*"), 64, 9);
  EXPECT_LT(Trace("b").Number("select sum(change) from page_sample join process using (upid) where "
                              "pid = " +
                              Sh("cat pid")),
            1 << 20);
}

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

TEST_F(LiveHeap, AllocationsThatFailEndNoProgramAndLoseNoBlock) {
  for (const char* allocator : {"", "libtcmalloc_minimal.so.4", "libjemalloc.so.2"}) {
    SCOPED_TRACE(allocator);
    EXPECT_EQ(RunBrittle("throw,leave,realloc,calloc", allocator), "0");
    EXPECT_EQ(HeldBy("a", "heap", "*;main;CatchBadAlloc;KeepThree*"), 3);
    EXPECT_EQ(HeldBy("a", "heap", "*;main;LeaveNewInOtherWays;KeepThree*"), 3);
    EXPECT_EQ(HeldBy("a", "heap", "*;main;KeepDespiteFailures*"), 5);
    EXPECT_EQ(HeldBy("a", "heap", "*;main;FreeThroughRealloc*"), 0);
    EXPECT_EQ(HeldBy("a", "heap", "*;main;KeepCleared"), 2);
    EXPECT_THAT(Read("a.log"), Not(HasSubstr("The heap of")));
  }
}

TEST_F(LiveHeap, AProcessThatEntersAStrictSandboxIsProbedAndLives) {
  EXPECT_EQ(RunBrittle("sandbox", ""), "0");
  EXPECT_EQ(HeldBy("a", "heap", "*;AllocateInSandbox;KeepThree*"), 3);
}

// With one, some kernels from 6.11 on would end that process, though this one may not.
TEST_F(LiveHeap, TheKernelIsAskedForNoReturnProbe) {
  Sh(R"(strace -f -qq -o calls -e trace=perf_event_open -e signal=none -v \
    tracerd -q memory --heap -o a.pftrace -- true)");
  const std::string configs = Sh(R"sh(type=$(cat /sys/bus/event_source/devices/uprobe/type)
    grep "type=$(printf %#x $type) " calls | grep -o ' config=[0-9a-fx]*' | sort -u)sh");
  EXPECT_EQ(configs, "config=0");
}

class LiveOwnAllocator : public LiveHeap {
 protected:
  // Of a program that keeps 3 MiB from a `valloc` with this body.
  Outcome Record(const std::string& body) const {
    Write("a.c", R"(void *__libc_malloc(unsigned long), __libc_free(void*), *volatile kept;
      void* (*volatile elsewhere)(unsigned long);
      char room[4 << 20];
      void* Take(unsigned long size) { return room; }
      void* malloc(unsigned long size) { return __libc_malloc(size); }
      void free(void* block) { __libc_free(block); }
      unsigned long malloc_usable_size(void* block) { return 0; }
      __attribute__((noipa)) void* valloc(unsigned long size) { )" +
                     body + R"( }
      int main() { elsewhere = Take; kept = valloc(3 << 20); })");
    return Try("gcc -O2 -fno-builtin -o own a.c; tracerd -q memory --heap -o a.pftrace -- ./own");
  }
};

TEST_F(LiveOwnAllocator, AJumpToAnotherFilesAllocatorIsFollowed) {
  EXPECT_THAT(Record("return __libc_malloc(size);").err, Not(HasSubstr("The heap of")));
  EXPECT_EQ(HeldBy("a", "heap", "*;main"), 3);
}

TEST_F(LiveOwnAllocator, APartOfAnInnerBlockCountsOnce) {
  Record("return (char*)__libc_malloc(size + 64) + 64;");
  EXPECT_EQ(HeldBy("a", "heap", "*;main*"), 3);
}

TEST_F(LiveOwnAllocator, AReturnThatCannotBeSeenIsSaid) {
  EXPECT_THAT(Record("return elsewhere(size);").err,
              HasSubstr("is incomplete: its allocator passed 1 call on to code without probes"));
}

#ifdef __x86_64__
TEST_F(LiveOwnAllocator, CodeThatCannotBeReadGetsNoProbes) {
  const Outcome outcome =
      Record(R"(asm("jmp 1f; .byte 0xb8; 1: nop; nop; nop; nop"); return room;)");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("is not recorded: the returns of its valloc cannot be found"));
}
#endif

TEST_F(LiveHeap, TheLastBlockOfABusySiteHasItsTrueSize) {
  Sh("tracerd -q memory --heap -o a.pftrace -- awkward grow");
  EXPECT_EQ(HeldBy("a", "heap", "*;GrowBuffer"), 20);
}

TEST_F(LiveHeap, AProgramThatFreesAllIsNotAccused) {
  Sh("tracerd -q memory --heap -o a.pftrace -- billing none 10");
  const std::string report = Sh("tracerq report --all a.pftrace --process billing");
  EXPECT_THAT(report, HasSubstr("had freed all but"));
  EXPECT_THAT(report, Not(HasSubstr("held from")));
}

// If the probes are quick enough to start first, they have a cost to tell instead.
TEST_F(LiveHeap, AProcessThatEndsWhileItIsBeingProbedIsNotPassedOverInSilence) {
  Sh(R"sh(bash -c 'while :; do text=$RANDOM; done' & busy=$!
    tracerd memory --heap --pid $busy -t 300ms -o a.pftrace 2>a.log & recorder=$!
    wait_for grep -q uprobes /proc/$busy/maps
    probes=$(probes_of $recorder)
    kill -STOP $probes; wait_for grep -q '^State:.T' /proc/$probes/status
    kill -KILL $busy; wait $busy || true
    kill -CONT $probes; wait $recorder)sh");
  EXPECT_THAT(Read("a.log"),
              testing::ContainsRegex("ended before its heap|following its heap cost"));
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
  EXPECT_THAT(outcome.err,
              HasSubstr("warning: The probes took over 10% of the CPU time of awkward"));
  EXPECT_THAT(Sh("tracerq report --all a.pftrace"), HasSubstr("so its heap is known only until"));
}

TEST_F(LiveHeap, AProcessThatSharesItsCpuIsLetGoToo) {
  Sh(R"sh(cpu=$(grep -oP 'Cpus_allowed_list:\s*\K[0-9]+' /proc/self/status)
    for other in 1 2 3 4; do taskset -c $cpu sh -c 'until [ -e enough ]; do :; done' & done
    taskset -c $cpu awkward calls 100000000000 & pid=$!
    wait_for grep -qx awkward /proc/$pid/comm
    start a memory --heap --pid $pid
    PATIENCE=60 wait_for grep -q 'The probes took over 25% of the CPU time of awkward' a.log
    touch enough; stop a)sh");
}

TEST_F(LiveHeap, PagesAreNamedByTheirFirstTouchAndFilesAreLeftOut) {
  Sh(R"(billing mmap 40 4 gate &
    start a memory --stacks --page-sample 64kb --pid $$ --pid $! --follow
    dd if=/dev/zero of=file bs=1M count=30 status=none
    touch gate; wait_for test -e gate.done; stop a)");
  ExpectLeakIsNamed("a", "pages");
  EXPECT_GT(Trace("a").Number("select total(change) from page_sample join process using (upid) "
                              "where program = 'dd'"),
            8'000'000);
  EXPECT_EQ(Trace("a").Number("select count(*) from memory_site join process using (upid) where "
                              "program = 'dd' and size > 8000000 and heap_name != 'pages.shared'"),
            0);
}

// There the scratch buffer is the first to touch nearly every page that the leak then keeps.
TEST_F(LiveHeap, FirstTouchesInAHeapAreNotPresentedAsTheLeak) {
  Sh(R"(billing malloc 60 2 gate & echo $! >pid
    start a memory --stacks --pid $!
    touch gate; wait_for test -e gate.done; stop a)");
  const std::string report = Sh("tracerq report --all a.pftrace --process billing");
  EXPECT_THAT(report, HasSubstr("run `tracerd memory --heap --pid " + Sh("cat pid") + "`"));
  EXPECT_THAT(report, Not(HasSubstr("FormatReply")));
  EXPECT_THAT(Sh("tracerq export --format folded a.pftrace"), Not(HasSubstr("FormatReply")));
}

TEST_F(LiveHeap, ALaterFileOfASeriesHasTheStacksThatStillHoldMemory) {
  Sh(R"(billing malloc 40 1 gate & pid=$!
    start a memory --heap --pid $pid --rotate-time 300ms
    touch gate; wait_for test -e gate.done
    wait_for test -e $(printf a.%04d.pftrace $(($(ls a.*.pftrace | wc -l) + 4))); stop a
    cp $(ls a.*.pftrace | tail -n 1) last.pftrace)");
  EXPECT_NEAR(HeldBy("last", "heap", "*SaveInvoice"), 40, 8);
  EXPECT_EQ(Trace("last").Rows("select total(growth) from memory_site"), "0");
  EXPECT_EQ(Trace("last").Troubles(), "");
  EXPECT_THAT(Sh("tracerq report --all last.pftrace"), HasSubstr("still held from SaveInvoice"));
}

TEST_F(LiveHeap, TheKernelsObjectsHaveWholeStacks) {
  // The kernel's objects have no process. Compilers look up missing files too, but not to truncate.
  Sh(R"(start a memory --kernel-heap
    perl -e 'truncate "missing-$_", 0 for 1 .. 60000'; stop a)");
  EXPECT_NEAR(HeldBy("a", "kernel", "*;do_syscall_64;*sys_truncate;*;d_alloc*") +
                  HeldBy("a", "kernel", "*;el0_svc;*sys_truncate;*;d_alloc*"),
              11, 3);
}

TEST_F(LiveHeap, StrippedCodeHasOffsetsUntilItsSymbolsAreGiven) {
  Sh(R"sh(mkdir -p device symbols/deep
    cp "$(command -v billing)" symbols/deep/any-name; strip -o device/billing symbols/deep/any-name
    tracerd -q memory --heap -o a.pftrace -- device/billing malloc 40)sh");
  EXPECT_THAT(Sh("tracerq report --all a.pftrace"),
              ContainsRegex("held from billing\\+0x[0-9a-f]+, .*--symbols"));
  EXPECT_THAT(Sh("tracerq --symbols symbols report --all a.pftrace"),
              HasSubstr("held from SaveInvoice (billing.cc:"));
  EXPECT_THAT(Sh("tracerq export --format folded a.pftrace --symbols device --symbols symbols"),
              HasSubstr(";main;HandleRequests;SaveInvoice "));
}

}  // namespace
}  // namespace tracerd
