// What the guest must have recorded as an Android device.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "test/guest/guest_files.h"

namespace tracerd {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kKills =
    "select package, killer, reason, oom_score_adj, kill.importance from kill "
    "join process using (upid) order by ts";

TEST(AndroidUser, EachFormOfLmkdsMarkerIsOneKill) {
  const QueryableTrace trace = GuestTrace("android_user/memory");
  EXPECT_EQ(trace.Rows(kKills),
            "com.example.app9 lmk NULL 909 cached; "
            "com.example.app12 lmk free memory and swap were low 912 cached; "
            "com.example.app14 lmk free memory and swap were low 914 cached; "
            "com.example.app16 lmk free memory and swap were low 200 perceptible");
  EXPECT_EQ(trace.Number("select count(*) from instants where name = 'mem.lmk'"), 4);
}

TEST(AndroidUser, ThePresetGivesSizesAndSaysWhatRootWouldAdd) {
  const QueryableTrace trace = GuestTrace("android_user/memory");
  const std::string of_notes =
      " from process join process_memory using (upid) where package = 'com.example.notes'";
  EXPECT_EQ(trace.Rows("select importance" + of_notes), "service");
  // Sizes come in steps of 512 KiB, from counters that drift a little.
  EXPECT_NEAR(trace.Number("select peak_anon" + of_notes), 24 << 20, 1 << 20);
  EXPECT_THAT(
      GuestText("android_user/memory.txt"),
      AllOf(HasSubstr(HasHistogramTriggers() ? "with a histogram trigger" : "for every page"),
            HasSubstr("`adb root` would add"), HasSubstr("signal/signal_generate")));
  EXPECT_EQ(GuestText("android_user/calls_for_memory"), "");
  EXPECT_EQ(trace.Troubles(), "");
}

TEST(AndroidUser, ThrottledRssComesThroughTheEventThatInitDefines) {
  if (!HasHistogramTriggers()) GTEST_SKIP() << "this kernel has no histogram triggers";
  const int64_t steps = GuestTrace("android_user/throttled")
                            .Number("select count(*) from ftrace_event where name like 'rss%ed'");
  // 32 MiB is 64 steps, or thousands of pages.
  EXPECT_GT(steps, 10);
  EXPECT_LT(steps, 400);
}

// The scenario itself fails if Perfetto's stand-in has lost anything.
TEST(AndroidUser, PerfettoIsGivenTheTopLevelAndItIsTakenBackAfterwards) {
  const QueryableTrace trace = GuestTrace("android_user/yields");
  EXPECT_EQ(
      trace.Rows("select name from slice where name in ('before', 'theirs', 'after') order by ts"),
      "before; after");
  EXPECT_GT(trace.Number("select count(*) from sched where ts > (select max(ts) from slice)"), 0);
  EXPECT_THAT(trace.Troubles(), HasSubstr("lost_gaps_other_tracer 1"));
  EXPECT_EQ(trace.Rows("select end_ts > 0 from process where package = 'com.example.maps'"), "1");
  // The table is there only if the vendor's category has switched the event on.
  EXPECT_EQ(trace.Rows("select count(*) from \"vmscan/mm_vmscan_kswapd_wake\""), "0");
  EXPECT_THAT(GuestText("android_user/yields.txt"), HasSubstr("warning: another tracer has taken"));
  EXPECT_EQ(GuestText("android_user/own_tags"), "-a com.example gfx");
  EXPECT_THAT(GuestText("android_user/refused.txt"), HasSubstr("another tracer is using"));
}

TEST(AndroidUser, TheCaptureScriptBringsTracesBack) {
  EXPECT_GE(GuestTrace("android_user/it's here")
                .Number("select max(peak_anon) from process_memory join process using (upid) "
                        "where name like '%workload'"),
            7 << 20);
  EXPECT_GT(GuestTrace("android_user/stopped").Number("select count(*) from sched"), 0);
  EXPECT_THAT(GuestText("android_user/damaged.txt"), HasSubstr("still on the device"));
}

TEST(AndroidUserdebug, TheShellCanSwitchOnAnyEvent) {
  EXPECT_EQ(GuestTrace("android_userdebug/shell")
                .Rows("select distinct name from ftrace_event order by 1"),
            "sched_process_exec; signal_generate");
}

TEST(AndroidUserdebug, RootGetsKernelSymbolsAndTheShellAWarning) {
  const QueryableTrace trace = GuestTrace("android_userdebug/symbols");
  EXPECT_THAT(trace.Text(0), testing::ContainsRegex("call_site=[a-z_0-9.]+\\+0x"));
  EXPECT_THAT(GuestText("android_userdebug/symbols.txt"), Not(HasSubstr("no names")));
  EXPECT_THAT(GuestText("android_userdebug/no_symbols.txt"), HasSubstr("kptr_restrict"));
}

TEST(AndroidUserdebug, TheFlightRecorderSavesLmkdsKillsEvenWhilePerfettoRecords) {
  constexpr const char* kReason = "free memory was low and the page cache was thrashing";
  EXPECT_EQ(
      GuestTrace("android_userdebug/oom-flight-recorder.snapshot-0002").Rows(kKills),
      fmt::format("com.example.notes lmk {} 700 previous; com.example.notes lmk {} 905 cached",
                  kReason, CanCopyMarkers() ? kReason : "NULL"));
}

TEST(AndroidUserdebug, InAnInstanceAKillIsKnownByLmkdsSignal) {
  const QueryableTrace trace =
      GuestTrace("android_userdebug/confined/oom-flight-recorder.snapshot-0001");
  EXPECT_EQ(trace.Rows(kKills), "com.example.notes lmk NULL 200 perceptible");
  EXPECT_EQ(trace.Troubles(), "");
}

}  // namespace
}  // namespace tracerd
