#include "analysis/report/memory/memory_report.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <csignal>
#include <functional>

#include "analysis/memory/thresholds.h"
#include "analysis/reader/trace_loader.h"
#include "analysis/report/memory/diff.h"
#include "analysis/report/report_page.h"
#include "analysis/report/report_text.h"
#include "test/or_throw.h"
#include "test/proto_view.h"
#include "test/queryable_trace.h"

namespace tracerd {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr int64_t kStepNs = 100'000'000;
constexpr int64_t kLongStepNs = 4 * kStepNs;
// The members of rss_stat.
constexpr int kAnon = 1;
constexpr int kShmem = 3;

// Twenty seconds of a process's anonymous memory, in MiB at each of 200 steps.
std::string Curve(int pid, const std::string& name, const std::function<int64_t(int)>& mebibytes,
                  int64_t step_ns = kStepNs, int member = kAnon) {
  std::string text = TextProcess(pid, name);
  for (int step = 0; step < 200; ++step)
    text += TextEvent(step * step_ns + 1, pid,
                      fmt::format("rss_stat {{ member: {} size: {} mm_id: {} curr: 1 }}", member,
                                  mebibytes(step) * kMebibyte, pid));
  return text;
}

Report ReportOn(const std::string& text) {
  return QueryableTrace::FromText(text).ReportBy(BuildMemoryReport);
}

std::vector<std::string> Sentences(const Report& report, std::string_view kind) {
  std::vector<std::string> sentences;
  for (const Observation& observation : report.observations) {
    if (observation.kind == kind) sentences.push_back(observation.sentence);
  }
  return sentences;
}

std::vector<std::string> Sentences(const std::string& text, std::string_view kind) {
  return Sentences(ReportOn(text), kind);
}

std::string Available(int step, int64_t mebibytes) {
  return fmt::format(
      "packet {{ timestamp: {} sys_stats {{ meminfo {{ key: MEMINFO_MEM_AVAILABLE value: {} }} }} "
      "}}",
      step * kStepNs, mebibytes * 1024);
}

std::string ReclaimStall(int step, int pid, int64_t milliseconds) {
  return TextEvent(step * kStepNs, pid, "mm_vmscan_direct_reclaim_begin { order: 0 }") +
         TextEvent(step * kStepNs + milliseconds * 1'000'000, pid,
                   "mm_vmscan_direct_reclaim_end { nr_reclaimed: 1 }");
}

std::string Sigkill(int step, int sender, int victim) {
  return TextEvent(step * kStepNs + 3, sender,
                   fmt::format("signal_generate {{ sig: 9 pid: {} code: 0 result: 0 }}", victim)) +
         TextEvent(step * kStepNs + 4, victim, "signal_deliver { sig: 9 }");
}

// A trace that has something for every finding. The OOM killer takes the leaker at 19 s.
std::string EveryTrouble() {
  return Curve(5, "leaker", [](int step) { return 10 + step; }) +
         Curve(6, "spiker", [](int step) { return step / 10 == 9 ? 500 : 50; }) +
         TextProcess(7, "doomed") + Available(1, 1000) + Available(100, 400) +
         TextEvent(20 * kStepNs, 7, "dma_heap_stat { inode: 1 len: 4096 total_allocated: 4096 }") +
         TextEvent(21 * kStepNs, 6, "mm_page_alloc { order: 2 gfp_flags: 0 pfn: 1 }") +
         TextEvent(1, 7, "rss_stat { member: 1 size: 20971520 mm_id: 7 curr: 1 }") +
         ReclaimStall(30, 6, 20) + Sigkill(40, 6, 7) +
         TextEvent(41 * kStepNs, 7, "sched_process_exit { pid: 7 }") +
         TextEvent(42 * kStepNs, 6, "sched_process_free { pid: 7 }") +
         TextEvent(190 * kStepNs + 2, 6, "signal_generate { sig: 9 pid: 5 code: 128 }") +
         TextEvent(190 * kStepNs + 3, 6, "mark_victim { pid: 5 }");
}

// The same over 80 s, which is long enough to show a leak.
std::string LongCurve(int pid, const std::string& name,
                      const std::function<int64_t(int)>& mebibytes, int member = kAnon) {
  return Curve(pid, name, mebibytes, kLongStepNs, member);
}

int64_t Ramp(int step) { return 10 + step; }

std::string Exit(int tid) {
  return TextEvent(200 * kLongStepNs, tid, fmt::format("sched_process_exit {{ pid: {} }}", tid));
}

std::string Signal(int tid, int signal) {
  return TextEvent(199 * kLongStepNs + 2, tid, fmt::format("signal_deliver {{ sig: {} }}", signal));
}

std::string Patterns(const std::string& trace) {
  return QueryableTrace::FromText(trace).Rows("select pattern from process_memory");
}

// test/corpus/ holds the rule to real programs. These curves hold each of its clauses.
TEST(Patterns, OnlyAFloorThatKeepsRisingIsALeak) {
  const struct {
    const char* what;
    const char* pattern;
    std::function<int64_t(int)> mebibytes;
  } cases[] = {
      {"slow", "leak", [](int step) { return 10 + step / 10; }},
      {"a fifth more in 80 s", "growing", [](int step) { return 100 + step / 10; }},
      {"late", "leak", [](int step) { return 100 + std::max(0, step - 100); }},
      {"after a warm-up", "leak", [](int step) { return std::min(step * 20, 500) + step * 3; }},
      {"in steps", "leak", [](int step) { return 50 + step / 23 * 8; }},
      {"under churn", "leak", [](int step) { return 50 + step / 4 + step % 10 * 50; }},
      {"too late to tell", "growing", [](int step) { return 100 + std::max(0, step - 140); }},
      {"small for its size", "growing", [](int step) { return 4000 + step / 10; }},
      {"a cache that has just filled", "grew", [](int step) { return 10 + std::min(step, 180); }},
      {"a cache that fills ever more slowly", "grew",
       [](int step) { return std::lround(510 - 500 * std::exp(-step / 80.0)); }},
      {"quick teeth", "sawtooth", [](int step) { return 50 + step % 20 * 5; }},
      {"slow teeth", "sawtooth", [](int step) { return 50 + step % 67; }},
      {"two teeth", "grew", [](int step) { return 50 + step % 100; }},
      {"one spike", "spike", [](int step) { return step / 10 == 9 ? 500 : 50; }},
      {"one jump", "grew", [](int step) { return step < 100 ? 50 : 500; }},
      {"one drop", "shrank", [](int step) { return step < 100 ? 500 : 50; }},
      {"noise", "steady", [](int step) { return 4000 + step % 3; }},
  };
  for (const auto& [what, pattern, mebibytes] : cases)
    EXPECT_EQ(Patterns(LongCurve(5, "p", mebibytes)), pattern) << what;
  const auto a_fifth_more = [](int step) { return 100 + step / 10; };
  EXPECT_EQ(Patterns(Curve(5, "p", a_fifth_more, 2 * kLongStepNs)), "leak");
}

TEST(Patterns, AProgramThatGrowsAndFinishesIsNoLeak) {
  const std::string growth = LongCurve(5, "app", Ramp);
  EXPECT_EQ(Patterns(growth + Exit(5)), "grew");
  EXPECT_EQ(Patterns(growth + Signal(5, SIGTERM) + Exit(5)), "leak");
  EXPECT_EQ(Patterns(growth + Signal(5, SIGKILL) + Exit(5)), "leak");
  // When another thread calls `exit`, the kernel ends the main thread with a SIGKILL.
  const std::string thread = TextEvent(2, 5, "task_newtask { pid: 6 clone_flags: 0x10100 }");
  EXPECT_EQ(Patterns(growth + thread + Signal(5, SIGKILL) + Exit(6) + Exit(5)), "grew");
}

TEST(Patterns, WhatAProgramFreesOnItsWayOutDoesNotHideALeak) {
  const std::string tidy =
      LongCurve(5, "app", [](int step) { return step < 198 ? Ramp(step) : 5; });
  EXPECT_EQ(Patterns(tidy + Signal(5, SIGINT) + Exit(5)), "leak");
  EXPECT_EQ(Patterns(tidy + Exit(5)), "grew");
  const std::string slowly =
      LongCurve(5, "app", [](int step) { return Ramp(std::min(step, 2 * 192 - step)); });
  EXPECT_EQ(Patterns(slowly + Signal(5, SIGINT) + Exit(5)), "leak");
}

TEST(Patterns, ACrashIsNoGoodEndUnlessItWasHandled) {
  const auto crash = [](int handler) {
    return LongCurve(5, "app", Ramp) + Exit(5) +
           TextEvent(
               199 * kLongStepNs + 2, 5,
               fmt::format(
                   "generic {{ event_name: 'signal_deliver' field {{ name: 'sig' int_value: 11 }} "
                   "field {{ name: 'sa_handler' uint_value: {} }} }}",
                   handler));
  };
  EXPECT_EQ(Patterns(crash(0)), "leak");
  EXPECT_EQ(Patterns(crash(4096)), "grew");
}

TEST(Findings, LeaksPastTheTenthAreCounted) {
  std::string trace;
  for (int pid = 10; pid < 22; ++pid) trace += LongCurve(pid, "app", Ramp);
  EXPECT_THAT(Sentences(trace, "more_leaks"), ElementsAre(StartsWith("There are 2 more")));
}

TEST(Patterns, ARunLikeOneThatFinishedIsNoLeak) {
  const std::string finished = TextEvent(2, 6, "sched_process_exec { pid: 6 old_pid: 6 }") +
                               LongCurve(6, "cc1plus", Ramp) + Exit(6);
  EXPECT_EQ(Patterns(LongCurve(5, "cc1plus", Ramp) + finished), "grew; grew");
  EXPECT_EQ(Patterns(LongCurve(5, "server", Ramp) + finished), "leak; grew");
}

TEST(Patterns, OneRunWithOtherArgumentsExcusesNothing) {
  std::string trace;
  const auto run = [&](int pid, const char* code) {
    trace += TextEvent(2, pid, fmt::format("sched_process_exec {{ pid: {0} old_pid: {0} }}", pid)) +
             LongCurve(pid, "", Ramp) +
             fmt::format(
                 "packet {{ timestamp: 3 process_tree {{ processes {{ pid: {} cmdline: ['perl', "
                 "'-e', '{}'] }} }} }}",
                 pid, code);
  };
  run(5, "leak");
  run(6, "count");
  EXPECT_EQ(Patterns(trace + Exit(6)), "leak; grew");
}

TEST(Patterns, AMainThreadsExitDoesNotHideALeak) {
  std::string trace = TextProcess(5, "app") +
                      TextEvent(1, 5, "task_newtask { pid: 6 clone_flags: 0x10100 }") +
                      TextEvent(2, 5, "sched_process_exit { pid: 5 }");
  for (int step = 1; step < 200; ++step)
    trace +=
        TextEvent(step * kLongStepNs, 6,
                  fmt::format("rss_stat {{ member: 1 size: {} mm_id: 1 curr: 1 }}", step << 20));
  EXPECT_EQ(Patterns(trace), "leak");
}

TEST(Patterns, SharedMemoryLeaksOnlyIfTheMachinesGrows) {
  const auto with_machine = [](const std::function<int64_t(int)>& mebibytes) {
    std::string trace = LongCurve(5, "app", Ramp, kShmem);
    for (int step = 0; step < 200; ++step)
      trace += fmt::format(
          "packet {{ timestamp: {} sys_stats {{ meminfo {{ key: MEMINFO_SHMEM value: {} }} }} }}",
          step * kLongStepNs + 1, mebibytes(step) * 1024);
    return Patterns(trace);
  };
  EXPECT_EQ(with_machine([](int step) { return 500 + step; }), "leak");
  EXPECT_EQ(with_machine([](int) { return 500; }), "grew");
  // Someone else frees a file.
  EXPECT_EQ(with_machine([](int step) { return step + (step < 150 ? 500 : 0); }), "leak");
  // Someone else's doing.
  EXPECT_EQ(with_machine([](int step) { return 500 + 5 * step; }), "grew");
}

TEST(Patterns, PagesGivenUpWithMadvFreeAreNoLeak) {
  std::string trace = LongCurve(5, "app", Ramp);
  for (int step = 0; step < 200; step += 5)
    trace += fmt::format(
        "packet {{ timestamp: {} process_stats {{ processes {{ pid: 5 smr_lazy_free_kb: {} }} }} "
        "}}",
        step * kLongStepNs + 2, step * 1024);
  EXPECT_THAT(Patterns(trace), testing::AnyOf("steady", "grew"));
}

TEST(Patterns, AVictimThatOnlyGrewIsNoSpike) {
  // The reaper frees it with pauses, and the trace ends before it exits.
  std::string trace = Curve(5, "app", Ramp) + TextEvent(200 * kStepNs, 5, "mark_victim { pid: 5 }");
  for (const int step : {201, 206})
    trace += TextEvent(
        step * kStepNs, 2,
        fmt::format("rss_stat {{ member: 1 size: {} mm_id: 5 curr: 0 }}", (207 - step) << 20));
  EXPECT_EQ(Patterns(trace), "leak");
}

TEST(Findings, ALeaksFiguresAgreeWithEachOther) {
  EXPECT_THAT(Sentences(LongCurve(5, "app", Ramp), "leak"),
              ElementsAre("app (pid 5) looks like a leak: the memory that it never gave back rose "
                          "from 10.0 MiB to 205.0 MiB in 78.3 s, which is 149.5 MiB a minute. It "
                          "had not slowed at the end. `tracerd memory --stacks` finds the code, "
                          "and `--heap` tells what is in use from what its allocator keeps."));
}

TEST(Findings, AShortRecordingSaysHowLongOneWouldSettleIt) {
  const Report report = ReportOn(Curve(5, "app", Ramp));
  EXPECT_THAT(Sentences(report, "leak"), ElementsAre());
  EXPECT_THAT(Sentences(report, "growing"),
              ElementsAre(AllOf(StartsWith("app (pid 5) was still growing"),
                                HasSubstr("record it for 1 minute."))));
  // It takes some 27 minutes to add a tenth.
  EXPECT_THAT(Sentences(LongCurve(5, "app", [](int step) { return 4000 + step / 10; }), "growing"),
              ElementsAre(HasSubstr("record it for 55 minutes.")));
}

TEST(Findings, ALeakComesBeforeLargerGrowthButNotBeforeFarLarger) {
  const auto first_beside = [](int64_t mebibytes) {
    const std::string trace =
        LongCurve(5, "leaker", [](int step) { return 10 + step / 4; }) +
        LongCurve(6, "cache", [=](int step) { return step < 10 ? 1 : mebibytes; });
    return ReportOn(trace).observations.at(0).sentence;
  };
  EXPECT_THAT(first_beside(150), StartsWith("leaker (pid 5) looks like a leak"));
  EXPECT_THAT(
      first_beside(1001),
      StartsWith("cache (pid 6) grew by 1000.0 MiB, in its heap, and levelled off at 4.000 s."));
}

TEST(Findings, ALeakUnderChurnIsNotAlsoASawtooth) {
  const Report report =
      ReportOn(LongCurve(5, "app", [](int step) { return 10 + step + step % 10 * 20; }));
  EXPECT_EQ(report.observations.at(0).kind, "leak");
  EXPECT_THAT(Sentences(report, "swing"), ElementsAre());
  EXPECT_THAT(Sentences(report, "largest"), ElementsAre(HasSubstr("app (pid 5)")));
}

TEST(Findings, ARecordingIsNeverToldToBeAsLongAsItWas) {
  EXPECT_THAT(
      Sentences(Curve(
                    5, "app", [](int step) { return 10 + std::max(0, step - 130); }, 310'000'000),
                "growing"),
      ElementsAre(HasSubstr("record it for 3 minutes.")));
}

TEST(Findings, TheRecorderIsNeverTheSubject) {
  const Report report =
      ReportOn(LongCurve(5, "/usr/bin/tracerd", Ramp) + LongCurve(6, "app", [](int) { return 3; }));
  ASSERT_EQ(report.observations.size(), 1);
  EXPECT_EQ(report.observations[0].sentence,
            "The largest process was app (pid 6), at 3.0 MiB of RSS.");
}

TEST(Findings, AKillNamesTheVictimAndWhoGrew) {
  const std::string trace = Curve(5, "victim", [](int) { return 300; }) +
                            Curve(6, "hog", [](int step) { return step; }) +
                            TextEvent(150 * kStepNs + 2, 6, "mark_victim { pid: 5 }");
  EXPECT_THAT(Sentences(trace, "kill"),
              ElementsAre("The OOM killer killed victim (pid 5) at 15.000 s. It held 300.0 MiB "
                          "anonymous. In the 10 s before, hog (pid 6) grew most, by 100.0 MiB."));
}

TEST(Findings, OnlyASignalThatKillsIsFatalAndOnlyAnUnusualOneIsTold) {
  std::string trace = TextProcess(4, "sender");
  for (const auto& [pid, sent, delivered, handler] :
       {std::array{5, 15, 9, 0}, {6, 15, 15, 4096}, {7, 11, 11, 0}, {8, 17, 17, 0}}) {
    trace +=
        TextProcess(pid, "p") +
        TextEvent(pid * 10, 4,
                  fmt::format("signal_generate {{ sig: {} pid: {} code: {} result: 0 }}", sent, pid,
                              sent == 11 ? 1 : 0)) +
        TextEvent(pid * 10 + 1, pid,
                  fmt::format(
                      fmt::runtime(
                          pid % 2 == 0 || sent == 11
                              ? "generic {{ event_name: 'signal_deliver' field {{ name: 'sig' "
                                "int_value: {} }} field {{ name: 'sa_handler' uint_value: {} }} }}"
                              : "signal_deliver {{ sig: {} }}"),
                      delivered, handler));
  }
  EXPECT_THAT(Sentences(trace, "fatal_signal"),
              ElementsAre("p (pid 7) was killed at 0.000 s by SIGSEGV, sent by the kernel."));
  EXPECT_EQ(QueryableTrace::FromText(trace).Rows("select count(*) from fatal_signal"), "2");
}

TEST(Findings, TheOomKillersOwnSignalIsNotToldAgain) {
  EXPECT_THAT(Sentences(EveryTrouble(), "fatal_signal"), ElementsAre(StartsWith("doomed (pid 7)")));
}

TEST(Findings, AvailableMemoryMustFallByATenth) {
  EXPECT_THAT(Sentences(Available(1, 1000) + Available(2, 901), "available"), ElementsAre());
  EXPECT_THAT(
      Sentences(Available(1, 1000) + Available(2, 900) + Available(3, 950), "available"),
      ElementsAre(
          "Available memory fell from 1000.0 MiB to a low of 900.0 MiB, and ended at 950.0 MiB."));
}

TEST(Findings, OnlyALargeSwingIsTold) {
  const std::string trace = Curve(5, "large", [](int step) { return step == 90 ? 16 : 1; }) +
                            Curve(6, "small", [](int step) { return step == 90 ? 15 : 1; });
  EXPECT_THAT(Sentences(trace, "swing"),
              ElementsAre("large (pid 5) peaked at 16.0 MiB of RSS, at 9.000 s, and gave memory "
                          "back once: a spike."));
}

TEST(Findings, ReclaimStallsAreAddedUp) {
  const std::string trace = TextProcess(5, "slow") + TextProcess(6, "quick") +
                            ReclaimStall(1, 5, 6) + ReclaimStall(2, 5, 4) + ReclaimStall(3, 6, 9);
  EXPECT_THAT(Sentences(trace, "stalls"),
              ElementsAre("slow (pid 5) waited 10 ms for memory to be reclaimed, in 2 stalls."));
}

TEST(Report, KindsAndSectionsKeepTheirNamesAndOrder) {
  const Report report = ReportOn(EveryTrouble());
  std::vector<std::string> kinds;
  for (const Observation& observation : report.observations) kinds.push_back(observation.kind);
  EXPECT_THAT(kinds, ElementsAre("kill", "leak", "swing", "buffers", "fatal_signal", "stalls",
                                 "available", "largest"));
  std::vector<std::string> ids;
  for (const Section& section : report.sections) ids.push_back(section.id);
  EXPECT_THAT(ids, ElementsAre("kills", "peaks", "growth", "programs", "buffers", "signals",
                               "allocations", "reclaim", "system"));
}

TEST(Report, AVictimIsChartedOnlyBesideItsKill) {
  const Report report = ReportOn(EveryTrouble());
  std::vector<std::string> charts;
  for (const Observation& finding : report.observations) {
    if (finding.chart) charts.push_back(finding.kind + ": " + finding.chart->title);
  }
  EXPECT_THAT(charts, ElementsAre("kill: leaker (pid 5)", "swing: spiker (pid 6)",
                                  "available: Available memory"));
  ASSERT_EQ(report.marks.size(), 1);
  EXPECT_EQ(report.marks[0].label, "leaker killed");
}

TEST(Report, WhatHappenedOutsideTheBoundsIsToldAtTheStartOrTheEnd) {
  std::unique_ptr<TraceModel> trace =
      OrThrow(LoadTrace(TraceBytes::CopyOf(EncodeTrace(EveryTrouble())), "the trace"));
  trace->start_ts = 50 * kStepNs;
  trace->end_ts = 150 * kStepNs;
  const Report report = QueryableTrace(std::move(trace)).ReportBy(BuildMemoryReport);
  EXPECT_THAT(Sentences(report, "kill"), ElementsAre(HasSubstr("(pid 5) at 10.000 s.")));
  EXPECT_EQ(report.marks.at(0).time, 100 * kStepNs);
  EXPECT_THAT(Sentences(report, "fatal_signal"), ElementsAre(HasSubstr("killed at 0.000 s")));
  EXPECT_THAT(
      Sentences(report, "buffers"),
      ElementsAre("1 DMA-BUF of 0.0 MiB (4,096 bytes) is still alive at the end, allocated by "
                  "doomed (pid 7), which has exited. No holder is known."));
}

TEST(Report, PollsAloneMayMissAPeak) {
  const Report report =
      ReportOn("packet { timestamp: 1 process_stats { processes { pid: 5 rss_anon_kb: 4 } } }");
  EXPECT_EQ(report.blind_spots.at(0), "No rss_stat events: a peak between two polls is missed.");
}

TEST(Report, SaysWhatItCannotKnow) {
  const std::string text =
      FormatReport(ReportOn("packet { ftrace_events { cpu: 0 lost_events: true } }"), {});
  EXPECT_THAT(text, HasSubstr("Lost or damaged"));
  EXPECT_THAT(text, HasSubstr("nothing is known of the processes' memory"));
}

TEST(Report, NamesStayText) {
  const QueryableTrace trace = QueryableTrace::FromText(
      R"(packet { process_tree { processes { pid: 5 cmdline_is_comm: true
                                             cmdline: 'a </script><b>\033[2J\377' } } })" +
      Curve(5, "", [](int step) { return step; }));
  const Report report = trace.ReportBy(BuildMemoryReport);
  EXPECT_THAT(FormatReport(report, {}), HasSubstr("</script><b>\\x1b[2J\\xff (pid 5)"));
  EXPECT_THAT(FormatReportPage(report, &trace.database()).html, Not(HasSubstr("</script><b>")));
}

TEST(Diff, ComparesByNameWhateverThePid) {
  const auto flat = [](int pid, const char* name, int size) {
    return Curve(pid, name, [=](int) { return size; });
  };
  const QueryableTrace before =
      QueryableTrace::FromText(flat(5, "app", 10) + flat(6, "same", 3) + flat(7, "gone", 4));
  const QueryableTrace after = QueryableTrace::FromText(flat(15, "app", 25) + flat(16, "same", 3));
  std::vector<std::string> changes;
  for (const ResultRow& row : CompareTraces(before.database().memory(), after.database().memory()))
    changes.push_back(
        fmt::format("{} {}", row.Text("process"), row.Number("peak_change_bytes") / kMebibyte));
  EXPECT_THAT(changes, ElementsAre("app 15", "gone -4", "(total) 11"));
}

}  // namespace
}  // namespace tracerd
