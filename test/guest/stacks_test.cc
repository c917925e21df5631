// Call stacks on each kernel and architecture. The scenario is `stacks`.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "analysis/report/memory/memory_report.h"
#include "test/guest/guest_files.h"

namespace tracerd {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::MatchesRegex;

bool HasStacks() { return !GuestIs("armv7"); }

// In MiB.
double HeldBy(const QueryableTrace& trace, const std::string& kind, const std::string& pattern) {
  return static_cast<double>(
             trace.Number(fmt::format("select total(size) from memory_site where kind = '{}' and "
                                      "stack_str(callsite_id) glob '{}'",
                                      kind, pattern))) /
         (1 << 20);
}

std::string Findings(const QueryableTrace& trace) {
  std::string text;
  for (const Observation& finding : trace.ReportBy(BuildMemoryReport).observations)
    text += finding.sentence + "\n";
  return text;
}

TEST(Stacks, TheLeakInAHeapIsNamed) {
  if (!HasStacks()) {
    EXPECT_THAT(GuestText("stacks/heap.txt"), HasSubstr("No stacks of programs are recorded"));
    return;
  }
  const QueryableTrace trace = GuestTrace("stacks/heap");
  EXPECT_EQ(trace.Troubles(), "");
  EXPECT_NEAR(HeldBy(trace, "heap", "*;HandleRequests;SaveInvoice;*"), 16, 3.2);
  EXPECT_LT(HeldBy(trace, "heap", "*FormatReply*"), 0.8);
  EXPECT_THAT(
      Findings(trace),
      ContainsRegex(R"(held from SaveInvoice \(billing.cc:[0-9]+\), called by HandleRequests)"));
}

TEST(Stacks, EachWayOutOfTheAllocatorIsSeenAndASandboxedProgramLives) {
  if (!HasStacks()) GTEST_SKIP() << "a 32-bit tracerd has no BPF";
  const QueryableTrace trace = GuestTrace("stacks/brittle");
  EXPECT_EQ(HeldBy(trace, "heap", "*;CatchBadAlloc;KeepThree;*"), 3);
  EXPECT_EQ(HeldBy(trace, "heap", "*;LeaveNewInOtherWays;KeepThree;*"), 3);
  EXPECT_EQ(HeldBy(trace, "heap", "*;KeepDespiteFailures*"), 5);
  EXPECT_EQ(HeldBy(trace, "heap", "*;FreeThroughRealloc*"), 0);
  EXPECT_EQ(HeldBy(trace, "heap", "*;KeepCleared"), 2);
  EXPECT_EQ(HeldBy(trace, "heap", "*;AllocateInSandbox;KeepThree;*"), 3);
}

TEST(Stacks, AnEventHasTheKernelsStackAndTheProgramsOwn) {
  const std::string stack =
      GuestTrace("stacks/heap").Rows("select stack_str(callsite_id) from perf_sample");
  EXPECT_THAT(stack, HasSubstr("send_signal"));
  if (HasStacks()) {
    EXPECT_THAT(stack, MatchesRegex("_start;.*;main;RingBell;kill;.*sys_kill;.*"));
  }
}

TEST(Stacks, PagesAndTheKernelsObjectsAreNamed) {
  if (!HasStacks()) {
    EXPECT_THAT(GuestText("stacks/held.txt"), HasSubstr("The kernel's heap is not recorded"));
    return;
  }
  const QueryableTrace trace = GuestTrace("stacks/held");
  EXPECT_EQ(trace.Troubles(), "");
  EXPECT_NEAR(HeldBy(trace, "pages", "_start;*;HandleRequests;SaveInvoice*"), 32, 6.4);
  EXPECT_LT(HeldBy(trace, "pages", "*FormatReply*"), 1.6);
  // It has all its frames, down from the system call.
  EXPECT_NEAR(HeldBy(trace, "kernel", "*;vfs_write;*;queue_frame;*"), 24, 4.8);
  EXPECT_THAT(Findings(trace), HasSubstr("is still held from queue_frame [t_leak], called by "));
  EXPECT_THAT(GuestText("stacks/held.txt"), testing::Not(HasSubstr("Without kprobes")));
}

}  // namespace
}  // namespace tracerd
