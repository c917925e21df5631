// The first finding names the holder, the mechanism and the size.

#include "test/first_finding.h"
#include "test/live/bpf_fixture.h"

namespace tracerd {
namespace {

using testing::HasSubstr;
using testing::Not;

void ExpectCause(const QueryableTrace& trace, const std::string& pattern, double number) {
  ExpectFirstFinding(trace, pattern, number, "culprit|watcher");
}

class LiveFindings : public LiveBpfTest {
 protected:
  // The program runs as `culprit`.
  QueryableTrace Record(const std::string& program, const std::string& arguments,
                        const std::string& flags = "") const {
    Sh("cp $PROJECT/test/" + program + " culprit; start a memory " + flags + "; ./culprit " +
       arguments + " & culprit=$!; wait_for test -e taken; sleep 2.5; stop a; kill $culprit");
    return Trace("a");
  }
};

TEST_F(LiveFindings, ASwarmIsCountedWithItsStarter) {
  ExpectCause(Record("grower", "count-of-watchers 400"),
              R"(^400 new processes of watcher held ([\d.]+) MiB in all.* started by culprit)",
              280);
}

TEST_F(LiveFindings, CopiesAfterAForkAreNoGrowth) {
  ExpectCause(Record("grower", "copies 400"),
              R"(^([\d.]+) MiB of the memory of culprit .* copied after it forked)", 400);
}

TEST_F(LiveFindings, WhatTheAllocatorKeepsIsNoLeak) {
  Sh("cp $PROJECT/test/grower culprit; tracerd -q memory --heap -t 6s -o a.pftrace -- ./culprit "
     "fragments 190");
  ExpectCause(Trace("a"),
              R"(^culprit .* has freed ([\d.]+) MiB that its allocator keeps.* no leak)", 190);
}

TEST_F(LiveFindings, GrowthThatHasLevelledOffIsTold) {
  ExpectCause(Record("grower", "once 400"),
              R"(^culprit .* grew by ([\d.]+) MiB, in its heap, and levelled off)", 400);
}

TEST_F(LiveFindings, ASpikeIsTold) {
  ExpectCause(Record("grower", "spike 700"),
              R"(^culprit .* (?:took|peaked at) ([\d.]+) MiB .* gave .* back)", 700);
}

TEST_F(LiveFindings, TheStacksOfThreadsThatWereNeverJoinedAreNoOrdinaryHeap) {
  ExpectCause(Record("grower", "count-of-unjoined 15000"),
              R"(^culprit .* grew by ([\d.]+) MiB.* many mappings)", 120);
}

TEST_F(LiveFindings, NetworkNamespacesAreNamed) {
  ExpectCause(Record("grower", "count-of-networks 600"),
              R"(grew by ([\d.]+) MiB, in network namespaces.* culprit)", 110);
}

TEST_F(LiveFindings, ZombiesAreCountedForTheirParent) {
  ExpectCause(Record("hog", "count-of-zombies 8000"),
              R"(grew by ([\d.]+) MiB.* 8,000 zombies.* culprit)", 75);
}

TEST_F(LiveFindings, QueuesAreTheReceiversAndNotTheSenders) {
  ExpectCause(Record("hog", "udp 150"),
              R"(grew by ([\d.]+) MiB.* 30 UDP sockets.* held by culprit)", 150);
}

TEST_F(LiveFindings, BpfMapsHaveTheirName) {
  ExpectCause(Record("hog", "bpf-maps 180"),
              R"(grew by ([\d.]+) MiB.* 10 BPF maps `flow_table`.* culprit)", 180);
}

TEST_F(LiveFindings, ThreadsAreCounted) {
  ExpectCause(Record("hog", "count-of-threads 8000"),
              R"(grew by ([\d.]+) MiB.* 8,001 threads.* culprit)", 125);
}

TEST_F(LiveFindings, SocketsThatAreNeverClosedAreCounted) {
  ExpectCause(Record("grower", "count-of-sockets 19000"),
              R"(grew by ([\d.]+) MiB.* 19,00\d open sockets.* culprit)", 50);
}

TEST_F(LiveFindings, ALockedFileIsNotSaidToBeDroppable) {
  ExpectCause(Record("grower", "locked 300"),
              R"(/index.* ([\d.]+) MiB of them is locked .* cannot drop it.* culprit)", 300);
}

TEST_F(LiveFindings, RoutineSignalsAndOurOwnAreNone) {
  const std::string findings = Sh(R"sh(ulimit -c 0; start a memory --stacks
    yes | head -n 1; sleep 100 & kill $!; sh -c 'kill -SEGV $$' || true
    stop a; own_pids | sed 's/.*/(pid &)/' >own
    tracerq report --format json a.pftrace | jq -r '.findings[].text' | grep -F -f own)sh");
  EXPECT_THAT(findings, HasSubstr("SIGSEGV"));
  EXPECT_THAT(findings, Not(testing::ContainsRegex("SIGPIPE|SIGTERM|SIGKILL")));
}

TEST_F(LiveFindings, NoCodeIsBlamedForFirstTouchesInARuntimesHeap) {
  Write("keeper.py",
        "import json, time\nkept = [json.dumps([n] * 500) for n in range(40000)]\ntime.sleep(1)\n");
  const std::string report =
      Sh(R"(tracerd -q memory --stacks --follow -o a.pftrace -- python3 keeper.py
    tracerq report --format json a.pftrace | jq -r '.findings[].text' | grep keeper.py)");
  EXPECT_THAT(report, HasSubstr("in Python's own heap"));
  EXPECT_THAT(report, HasSubstr("-X tracemalloc"));
  EXPECT_THAT(report, Not(HasSubstr("held from")));
  EXPECT_THAT(
      Try("tracerd memory --heap -o b.pftrace -- python3 -c 'import time; time.sleep(1)'").err,
      HasSubstr("keeps its objects in Python's own heap"));
}

}  // namespace

}  // namespace tracerd
