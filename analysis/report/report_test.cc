#include "analysis/report/report.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>

#include "analysis/report/diff.h"
#include "analysis/report/downsample.h"
#include "analysis/report/report_json.h"
#include "test/or_throw.h"
#include "test/queryable_trace.h"

namespace tracerd {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr int64_t kMebibyte = 1 << 20;
constexpr int64_t kStepNs = 100'000'000;

// Twenty seconds of a process's anonymous memory, in MiB at each of 200 steps.
std::string Curve(int pid, const std::string& name, const std::function<int64_t(int)>& mebibytes) {
  std::string text = TextProcess(pid, name);
  for (int step = 0; step < 200; ++step)
    text += TextEvent(step * kStepNs + 1, pid,
                      fmt::format("rss_stat {{ member: 1 size: {} mm_id: {} curr: 1 }}",
                                  mebibytes(step) * kMebibyte, pid));
  return text;
}

std::vector<std::string> Sentences(const std::string& text, std::string_view kind) {
  std::vector<std::string> sentences;
  for (const Finding& finding :
       OrThrow(BuildReport(QueryableTrace::FromText(text).model())).findings) {
    if (finding.kind == kind) sentences.push_back(finding.sentence);
  }
  return sentences;
}

TEST(Patterns, OnlyARisingFloorIsALeak) {
  const struct {
    const char* pattern;
    std::function<int64_t(int)> mebibytes;
  } cases[] = {
      {"leak", [](int step) { return 100 + step / 10; }},
      {"leak", [](int step) { return 100 + std::max(0, step - 120); }},
      {"leak", [](int step) { return 50 + step / 4 + step % 10 * 5; }},
      {"sawtooth", [](int step) { return 50 + step % 20 * 5; }},
      {"sawtooth", [](int step) { return 50 + step % 67; }},
      {"spike", [](int step) { return step / 10 == 9 ? 500 : 50; }},
      {"grew", [](int step) { return step < 100 ? 50 : 500; }},
      {"shrank", [](int step) { return step < 100 ? 500 : 50; }},
      {"steady", [](int step) { return 4000 + step % 3; }},
  };
  for (const auto& [pattern, mebibytes] : cases)
    EXPECT_EQ(QueryableTrace::FromText(Curve(5, "p", mebibytes))
                  .Rows("select pattern from process_memory"),
              pattern);
}

TEST(Patterns, AnExitDoesNotHideALeak) {
  EXPECT_THAT(
      Sentences(Curve(5, "app", [](int step) { return step == 199 ? 0 : 10 + step; }), "leak"),
      ElementsAre(HasSubstr("app (pid 5) looks like a leak: it grew steadily, by 603.0 MiB a "
                            "minute, from 10.0 MiB to 208.0 MiB")));
}

TEST(Patterns, TheRecordersOwnBuffersAreNoLeak) {
  EXPECT_THAT(Sentences(Curve(5, "/usr/bin/tracerd", [](int step) { return step; }), "leak"),
              ElementsAre());
}

TEST(Findings, AKillNamesTheVictimAndWhoGrew) {
  const std::string trace = Curve(5, "victim", [](int) { return 300; }) +
                            Curve(6, "hog", [](int step) { return step; }) +
                            TextEvent(150 * kStepNs + 2, 6, "mark_victim { pid: 5 }");
  EXPECT_THAT(Sentences(trace, "kill"),
              ElementsAre("The OOM killer killed victim (pid 5) at 15.000 s. It held 300.0 MiB "
                          "anonymous. In the 10 s before, hog (pid 6) grew most, by 100.0 MiB."));
}

TEST(Findings, OnlyASignalThatKillsIsFatal) {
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
              ElementsAre("p (pid 5) was killed at 0.000 s by SIGTERM, sent by sender (pid 4).",
                          "p (pid 7) was killed at 0.000 s by SIGSEGV, sent by the kernel."));
}

TEST(Report, SaysWhatItCannotKnow) {
  const std::string text = FormatReport(OrThrow(BuildReport(
      QueryableTrace::FromText("packet { ftrace_events { cpu: 0 lost_events: true } }").model())));
  EXPECT_THAT(text, HasSubstr("Lost or damaged"));
  EXPECT_THAT(text, HasSubstr("nothing is known of the processes' memory"));
}

TEST(Report, NamesStayText) {
  const QueryableTrace trace = QueryableTrace::FromText(
      Curve(5, "</script><b>\\033[2J\\377", [](int step) { return step; }));
  const Report report = OrThrow(BuildReport(trace.model()));
  EXPECT_THAT(FormatReport(report), HasSubstr("</script><b>\\x1b[2J\\xff (pid 5)"));
  EXPECT_THAT(FormatReportPage(report, trace.model()), Not(HasSubstr("</script><b>")));
}

TEST(Downsample, KeepsPeaksAndTheEnd) {
  const QueryableTrace trace = QueryableTrace::FromText(
      Curve(5, "p", [](int step) { return step == 77 ? 900 : 10 + step % 7; }));
  const std::vector<ChartPoint> points = Downsample(trace.model(), {0}, 4).at(0);
  EXPECT_LE(points.size(), 12);
  EXPECT_EQ(std::ranges::max(points, {}, &ChartPoint::value).ts, 77 * kStepNs + 1);
  EXPECT_EQ(points.back().value, 13 * kMebibyte);
}

TEST(Diff, ComparesByNameWhateverThePid) {
  const auto flat = [](int pid, const char* name, int size) {
    return Curve(pid, name, [=](int) { return size; });
  };
  const QueryableTrace before =
      QueryableTrace::FromText(flat(5, "app", 10) + flat(6, "same", 3) + flat(7, "gone", 4));
  const QueryableTrace after = QueryableTrace::FromText(flat(15, "app", 25) + flat(16, "same", 3));
  std::vector<std::string> changes;
  for (const ResultRow& row : OrThrow(CompareTraces(before.model(), after.model())))
    changes.push_back(
        fmt::format("{} {}", row.Text("process"), row.Number("peak_change_bytes") / kMebibyte));
  EXPECT_THAT(changes, ElementsAre("app 15", "gone -4"));
}

}  // namespace
}  // namespace tracerd
