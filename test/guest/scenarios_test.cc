// What each scenario must have recorded.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>

#include "analysis/report/memory/memory_report.h"
#include "test/guest/guest_files.h"

namespace tracerd {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Ge;
using testing::HasSubstr;
using testing::Le;

constexpr int64_t kMebibyte = 1 << 20;
constexpr const char* kCountSignals =
    "select count(*) from \"signal/signal_generate\" where sig = 10";

std::vector<Observation> Findings(const QueryableTrace& trace, std::string_view kind) {
  std::vector<Observation> findings = trace.ReportBy(BuildMemoryReport).observations;
  std::erase_if(findings, [&](const Observation& finding) { return finding.kind != kind; });
  return findings;
}

std::string Values(const QueryableTrace& trace, const std::string& counter) {
  return trace.Rows(fmt::format("select value from counters where name = '{}'", counter));
}

std::string EndOf(const std::string& log) {
  constexpr size_t kShown = 800;
  return log.substr(log.size() - std::min(log.size(), kShown));
}

TEST(Guest, EveryScenarioRanToItsEnd) {
  for (const std::string& file : OrThrow(ListDirectory("test/guest/scenarios"))) {
    const std::string name = std::filesystem::path(file).stem();
    const bool is_long = name == "owners" || name == "census" || name == "containers" ||
                         name == "stalls" || name.starts_with("android_user");
    if (is_long && std::getenv("GUEST_IS_QUICK") != nullptr) continue;
    EXPECT_EQ(GuestText(name + "/status"), "0") << GuestPath(name + "/log") << " ends:\n"
                                                << EndOf(GuestText(name + "/log"));
  }
}

TEST(AndroidEvents, HeapsGiveTheScriptedCountersAndSlices) {
  const QueryableTrace trace = GuestTrace("android/memory");
  EXPECT_EQ(trace.Troubles(), "");
  // A 32-bit kernel's long can't hold the last total.
  EXPECT_EQ(Values(trace, "mem.dma_heap"), fmt::format("1048576; 3145728; 2097152; {}",
                                                       GuestIs("armv7") ? 1073741824 : 5368709120));
  EXPECT_EQ(Values(trace, "mem.dma_heap_change"), "1048576; 2097152; -1048576; 4096");
  EXPECT_EQ(Values(trace, "mem.ion"), "65536; 196608; 131072");
  EXPECT_EQ(Values(trace, "mem.ion_change"), "65536; 131072; -65536");
  EXPECT_EQ(trace.Rows("select t.name, s.name, dur > 0 from slice s join track t on t.id = "
                       "track_id where t.name like 'mem.%' order by ts"),
            "mem.dma_buffer 1024 kB 1; mem.dma_buffer 2048 kB 0; mem.dma_buffer 4 kB 0; "
            "mem.ion_buffer 64 kB 1; mem.ion_buffer 128 kB 0");
  EXPECT_EQ(
      trace.Rows("select pid from instants i join process on upid = ref where i.name = 'mem.lmk'"),
      GuestText("android/victim"));
}

TEST(AndroidEvents, HeapNamesComeAsPointersAndAsStrings) {
  const QueryableTrace pointers = GuestTrace("android/memory");
  EXPECT_EQ(Values(pointers, "mem.ion.system"), "4096; 0");
  EXPECT_EQ(Values(pointers, "mem.ion.unknown"), "8292");
  const QueryableTrace strings = GuestTrace("android/strings");
  EXPECT_EQ(Values(strings, "mem.ion.system"), "4096; 0");
  EXPECT_EQ(Values(strings, "mem.ion_change.system"), "4096; -4096");
  EXPECT_EQ(Values(strings, "mem.ion.unlisted"), "8292");
}

TEST(AndroidEvents, TheReportNamesTheAllocatorOfWhatIsLeft) {
  const QueryableTrace trace = GuestTrace("android/memory");
  std::vector<std::string> left;
  for (const Observation& finding : Findings(trace, "buffers"))
    left.push_back(fmt::format("{} {} {}", finding.facts.Text("kind"),
                               finding.facts.Number("size_bytes"),
                               finding.facts.Number("allocator_pid")));
  const std::string pid = GuestText("android/pid");
  EXPECT_THAT(left, ElementsAre("dmabuf 2101248 " + pid, "ion 131072 " + pid));
}

TEST(AndroidEvents, MaliGivesTheScriptedSlices) {
  const QueryableTrace trace = GuestTrace("android/gpu");
  EXPECT_EQ(trace.Rows("select t.name, s.name, dur > 0, depth from slice s join track t on t.id = "
                       "track_id order by ts"),
            "Mali KCPU 10_1 queue 1 mali_KCPU_CQS_WAIT 1 0; Mali KCPU 10_1 queue 2 "
            "mali_KCPU_FENCE_WAIT 1 0; Mali Irq Cpu 1 mali_CSF_INTERRUPT 1 0; "
            "Mali KCPU 10_1 queue 1 mali_KCPU_CQS_SET 0 0; Mali KCPU 10_1 queue 2 "
            "mali_KCPU_FENCE_SIGNAL 0 0");
  EXPECT_EQ(trace.Rows("select extract_arg(arg_set_id, 'info_val') from slice where name = "
                       "'mali_CSF_INTERRUPT'"),
            "4886718345");
  EXPECT_EQ(trace.Rows("select value from stats where name = 'slice_end_without_start'"), "1");
}

TEST(AndroidEvents, EveryKindOfFieldArrives) {
  const QueryableTrace trace = GuestTrace("android/fields");
  EXPECT_EQ(
      trace.Rows(
          "select small, medium, truth, number, wide, wide_unsigned, dev, function, fixed, shorts, "
          "bytes, text, words, near_text, near_words from \"tracerd_test/every_field\""),
      "-2 65534 1 -2 -5000000000 -5000000000 66307 schedule abcdefg [-2,0,300] [0,1,128,255] "
      "abcdefghij [7,4294967294] abcdefghij [4294967297,3]");
}

TEST(Rings, EveryReaderGivesTheSameEventsAcrossGapsAndFullPages) {
  std::vector<std::string> variants = {"read"};
  if (GuestIsAtLeast(6, 12)) variants.insert(variants.end(), {"mmap", "read_large", "mmap_large"});
  for (const std::string& variant : variants) {
    SCOPED_TRACE(variant);
    const QueryableTrace trace = GuestTrace("rings/" + variant);
    EXPECT_EQ(trace.Troubles(), "");
    EXPECT_EQ(trace.Number(kCountSignals), 2003);
    // Half a second is more than a record's own 27 bits can say.
    EXPECT_THAT(trace.Number("select max(ts) - min(ts) from (select ts from "
                             "\"signal/signal_generate\" order by ts desc limit 2)"),
                AllOf(Ge(200'000'000), Le(2'000'000'000)));
    EXPECT_EQ(trace.Rows("select length(buf) - length(replace(buf, 'x', '')) from \"ftrace/print\"")
                  .substr(0, 4),
              "1000");
    EXPECT_EQ(trace.Number(
                  "select sum(length(buf) - length(replace(buf, 'x', ''))) from \"ftrace/print\""),
              1000 + 4000 + 4001 + 4002 + 4003 + 4040);
    const std::string sql =
        "select pid, sig, comm, count(*) from \"signal/signal_generate\" group by 1, 2, 3";
    EXPECT_EQ(trace.Rows(sql), GuestTrace("rings/read").Rows(sql));
  }
}

TEST(Rings, TheMappedReaderAndLargeSubBuffersWereUsedWhereTheKernelHasThem) {
  const bool has_them = GuestIsAtLeast(6, 12);
  EXPECT_EQ(GuestText("rings/maps").find("trace_pipe_raw") != std::string::npos, has_them);
  const std::string sizes = GuestText("rings/sub_buffer_sizes");
  EXPECT_EQ(std::ranges::count(Split(sizes), "64"), has_them ? 2 : 0) << sizes;
}

TEST(Rings, InAnOverrunRecordedPlusLostIsGenerated) {
  const QueryableTrace trace = GuestTrace("rings/overrun");
  const int64_t lost = trace.Number("select sum(value) from stats where name like 'lost_events%'");
  EXPECT_GT(lost, 0);
  EXPECT_EQ(trace.Number(kCountSignals) + lost, 10000);
}

TEST(Rings, ACpuThatComesBackIsRead) {
  EXPECT_EQ(
      GuestTrace("hotplug/during")
          .Rows("select cpu, count(*) from \"signal/signal_generate\" where sig = 10 group by 1"),
      "0 20; 1 400");
  EXPECT_EQ(GuestTrace("hotplug/before")
                .Rows("select cpu, count(*) from \"signal/signal_generate\" group by 1"),
            "1 300");
}

TEST(Service, RecordsAModuleThatCameLate) {
  EXPECT_EQ(Values(GuestTrace("late_module/late"), "mem.ion"), "65536");
}

TEST(Service, NamesTheCodeOfModulesThatComeAndGo) {
  const QueryableTrace trace = GuestTrace("module_symbols/calls");
  ASSERT_EQ(trace.model().events.size(), 3);
  uint32_t event = 0;
  for (const std::string module : {"t_lmk", "t_ion", "t_dma_heap"})
    EXPECT_THAT(trace.Text(event++),
                testing::ContainsRegex("call_site=fire\\+[^ ]* \\[" + module + "\\]"));
}

TEST(Oom, TheVictimHasAllItsFields) {
  const QueryableTrace trace = GuestTrace("oom/memory");
  EXPECT_EQ(
      trace.Rows(
          "select pid, comm, uid, oom_score_adj, total_vm >= anon_rss, anon_rss between 50000 and "
          "66000, file_rss + shmem_rss > 0, pgtables > 0 from \"oom/mark_victim\" limit 1"),
      GuestText("oom/victim") + " glutton 0 0 1 1 1 1");
}

TEST(Oom, TheReportExplainsTheKillAndAccusesOnlyTheLeakers) {
  const QueryableTrace trace = GuestTrace("oom/memory");
  const std::vector<Observation> kills = Findings(trace, "kill");
  ASSERT_EQ(kills.size(), 1);
  EXPECT_EQ(kills[0].facts.Text("victim"), "glutton");
  EXPECT_EQ(kills[0].facts.Text("grew_most"), "glutton");
  EXPECT_NEAR(kills[0].facts.Number("anon_bytes"),
              trace.Number("select anon_rss * 1024 from \"oom/mark_victim\" limit 1"),
              2 * kMebibyte);
  // How long the leaker had depends on the guest's speed.
  EXPECT_THAT(trace.Rows("select name, pattern from process_memory join process using (upid) where "
                         "name in ('cache', 'collector', 'glutton', 'leaker') order by 1"),
              testing::MatchesRegex(
                  "cache steady; collector sawtooth; glutton leak; leaker (growing|leak)"));
}

TEST(Oom, TheFlightRecorderShowsTheVictimClimbing) {
  const QueryableTrace trace = GuestTrace("oom/oom-flight-recorder.snapshot-0001");
  EXPECT_EQ(trace.Rows("select str_value from metadata where name = 'trace_trigger'"), "oom-kill");
  EXPECT_GE(trace.Number("select count(distinct cast(c.value as int) >> 22) from instants i join "
                         "counters c using (ref, ref_type) where i.name = 'mem.oom_kill' and "
                         "c.name = 'mem.rss.anon' and c.ts < i.ts"),
            15);
  EXPECT_EQ(trace.Rows("select pattern from process_memory where fate = 'killed'"), "leak");
}

TEST(DmaBuf, TheReportGivesTheLeakedBytesTheAllocatorAndTheHolder) {
  const bool has_heap = std::filesystem::exists(GuestPath("dmabuf/memory.pftrace"));
  ASSERT_EQ(has_heap, GuestIsAtLeast(6, 12) && GuestIs("x86_64"));
  if (!has_heap) GTEST_SKIP() << "this kernel has no DMA-BUF heap";
  const QueryableTrace trace = GuestTrace("dmabuf/memory");
  EXPECT_EQ(trace.Rows("select str_value from metadata where name = 'dmabuf_source'"),
            GuestIsAtLeast(7, 0) ? "dma_buf tracepoints" : "kprobes");
  EXPECT_EQ(trace.Rows("select size >> 20, exporter, ts is null, free_ts is null from dmabuf"),
            "1 system 1 1; 1 system 0 1; 2 system 0 1; 3 system 0 1; 4 system 0 1; 5 system 0 0; 6 "
            "system 0 0");
  EXPECT_EQ(trace.Number(
                "select value from counters where name = 'mem.dma_heap' order by ts desc limit 1"),
            11 * kMebibyte);
  const std::vector<Observation> findings = Findings(trace, "buffers");
  ASSERT_EQ(findings.size(), 2);
  EXPECT_THAT(findings[0].sentence, AllOf(HasSubstr("4 DMA-BUFs of 10.0 MiB (10,485,760 bytes)"),
                                          HasSubstr("allocated by allocator (pid"),
                                          HasSubstr("has exited. Held by holder (")));
  EXPECT_THAT(findings[1].sentence, HasSubstr("from before the trace. Held by holder ("));
}

TEST(Features, ThrottledRssFollowsInSteps) {
  const QueryableTrace trace = GuestTrace("throttle/throttled");
  EXPECT_THAT(trace.Number("select max(value) from counters where name = 'mem.rss.anon'"),
              AllOf(Ge(31 * kMebibyte), Le(34 * kMebibyte)));
  if (!HasHistogramTriggers()) GTEST_SKIP() << "this kernel has no histogram triggers";
  EXPECT_THAT(trace.Number("select count(*) from ftrace_event where name = 'rss_stat_throttled'"),
              AllOf(Ge(32), Le(1000)));
}

TEST(Features, SymbolsAreNamed) {
  EXPECT_GT(
      GuestTrace("features/symbols")
          .Number("select count(*) from \"timer/hrtimer_start\" where function = 'hrtimer_wakeup'"),
      0);
}

TEST(Features, CallsAreSlicesWithNames) {
  const std::string sql =
      "select s.name, depth, count(*) from slice s join thread_track t on t.id = track_id join "
      "thread using (utid) where thread.name = 'workload' and dur > 0 group by 1, 2 order by 2";
  EXPECT_EQ(GuestTrace("features/syscalls").Rows(sql), "sys_kill 0 3");
  EXPECT_EQ(GuestTrace("features/kprobes").Rows(sql), "security_task_kill 0 3");
  EXPECT_EQ(GuestTrace("features/graph").Rows(sql),
            "security_task_kill 0 3; apparmor_task_kill 1 3");
}

TEST(Features, FiltersKeepOnlyWhatWasAskedFor) {
  EXPECT_EQ(
      GuestTrace("features/print_filter").Rows("select trim(buf, char(10)) from \"ftrace/print\""),
      "keep1; keep2");
  EXPECT_EQ(GuestTrace("features/cpumask").Number(kCountSignals), 3);
  EXPECT_EQ(GuestTrace("features/tids")
                .Rows("select sig from \"signal/signal_generate\" where sig in (10, 12)"),
            "12");
}

TEST(Features, ANamedInstanceHasItsOptionsAndClock) {
  EXPECT_EQ(GuestText("features/option"), "1");
  EXPECT_EQ(GuestText("features/clock"), "[mono_raw]");
  EXPECT_NEAR(GuestTrace("features/named")
                      .Number("select min(ts) from \"signal/signal_generate\" where sig = 10") /
                  1e9,
              std::stod(GuestText("features/uptime")), 3);
}

TEST(Features, ThePreservedBufferIsRead) {
  EXPECT_EQ(
      GuestTrace("features/preserved").Rows("select trim(buf, char(10)) from \"ftrace/print\""),
      "before; during");
}

}  // namespace
}  // namespace tracerd
