// The engine, driven by a report on CPU frequencies that exists only here.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "analysis/reader/trace_loader.h"
#include "analysis/report/downsample.h"
#include "analysis/report/query_curves.h"
#include "analysis/report/report_builder.h"
#include "analysis/report/report_json.h"
#include "analysis/report/report_page.h"
#include "analysis/report/report_text.h"
#include "analysis/report/row_text.h"
#include "test/or_throw.h"
#include "test/proto_view.h"
#include "test/queryable_trace.h"

namespace tracerd {

extern const char* const kChartLibrary;

namespace {

using nlohmann::json;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

constexpr int64_t kSecond = 1'000'000'000;

std::unique_ptr<TraceModel> Load(const std::string& text) {
  return OrThrow(LoadTrace(TraceBytes::CopyOf(EncodeTrace(text)), "the trace"));
}

std::string Frequency(int second, int cpu, int kilohertz) {
  return TextEvent(second * kSecond, 0,
                   fmt::format("cpu_frequency {{ cpu_id: {} state: {} }}", cpu, kilohertz));
}

// From 1 s to 9 s. CPU 0 (track 0) is slowest at 3 s, and CPU 1 at 8 s. CPU 2 is never slow.
std::string ThreeCpus() {
  return Frequency(1, 0, 2000) + Frequency(2, 1, 2000) + Frequency(3, 0, 400) +
         Frequency(5, 0, 1500) + Frequency(6, 2, 3000) + Frequency(8, 1, 800) +
         Frequency(9, 0, 1800);
}

ChartRequest ChartOfCpu(int64_t cpu) {
  return {{.title = fmt::format("CPU {}", cpu), .unit = {.name = "MHz", .size = 1000}},
          [cpu](const TrackRow& track) { return track.owner.id == cpu; }};
}

bool IsSlow(const ResultRow& row) { return row.Number("lowest_khz") < 1000; }

std::string DescribeSlowCpu(const ResultRow& row) {
  return fmt::format("CPU {} slowed to {} kHz at {}.", row.Number("cpu"),
                     ShowValue(row, "lowest_khz"), ShowValue(row, "at_time"));
}

ChartMark MarkSlowCpu(const ResultRow& row) { return {row.Number("at_time"), "slowed"}; }

std::vector<ChartRequest> ChartsOfSlowestCpu(const std::vector<ResultRow>& rows) {
  return {ChartOfCpu(rows.front().Number("cpu"))};
}

Finding SlowCpusFinding() {
  return {
      .id = "slow_cpus",
      .title = "Slow CPUs",
      .explanation = "The lowest frequency of each.",
      .sql = R"(
        select cpu, min(value) as lowest_khz, ts - trace_start() as at_time,
          trace_end() - ts as ago_dur
        from counter join cpu_counter_track t on t.id = track_id
        group by cpu order by lowest_khz)",
      .rules = {{.kind = "slow_cpu",
                 .gravity = Gravity::kWarning,
                 .limit = 5,
                 .applies = IsSlow,
                 .sentence = DescribeSlowCpu,
                 .marks = [](const ResultRow& row) { return std::vector{MarkSlowCpu(row)}; }}},
      .charts = ChartsOfSlowestCpu,
      .needs = {NeedsAnyEvent({"cpu_frequency"}, "No frequencies: a slow CPU would not show."),
                NeedsTrackOfType("cpu_idle", "No idle states: a slow CPU may have been idle.")},
  };
}

// It has the rows 1, 2 and 3, and says "ID 1" and so on.
Finding CountingFinding(const std::string& id, Gravity gravity, size_t limit) {
  const auto sentence = [id](const ResultRow& row) { return id + " " + ShowValue(row, "n"); };
  return {.id = id,
          .title = id,
          .sql = "select column1 as n from (values (1), (2), (3))",
          .rules = {{.kind = id, .gravity = gravity, .limit = limit, .sentence = sentence}}};
}

std::unique_ptr<Database> Open(const TraceModel& trace) {
  return OrThrow(Database::Open(&trace, WholeWindow(trace)));
}

Report Build(const TraceModel& trace, std::vector<Finding> findings = {SlowCpusFinding()}) {
  const ReportPlan plan = {.title = "Speed report",
                           .command = "speed",
                           .what_loss_hides = "a slow spell",
                           .findings = std::move(findings)};
  return BuildReport(plan, Open(trace).get());
}

std::vector<std::string> Sentences(const Report& report) {
  std::vector<std::string> sentences;
  sentences.reserve(report.observations.size());
  for (const Observation& observation : report.observations)
    sentences.push_back(observation.sentence);
  return sentences;
}

std::vector<std::string> ChartTitles(const Section& section) {
  std::vector<std::string> titles;
  titles.reserve(section.charts.size());
  for (const Chart& chart : section.charts) titles.push_back(chart.title);
  return titles;
}

// What the page's script is given to draw.
json PageData(const TraceModel& trace) {
  const std::string page = FormatReportPage(Build(trace), Open(trace).get()).html;
  const size_t start = page.find('{', page.find("<script id=\"report\""));
  return json::parse(page.substr(start, page.find("</script>", start) - start));
}

TEST(Engine, TheTextHasAFindingsSentencesTableAndNotes) {
  EXPECT_EQ(FormatReport(Build(*Load(ThreeCpus())), {.shows_all = true}),
            R"(Speed report: 8.0 s, 7 events

Findings
  - CPU 0 slowed to 400 kHz at 2.000 s.
  - CPU 1 slowed to 800 kHz at 7.000 s.

Slow CPUs
  cpu  lowest khz       at    ago
    0         400  2.000 s  6.0 s
    1         800  7.000 s  1.0 s
    2       3,000  5.000 s  3.0 s

What this report can't know
  - No idle states: a slow CPU may have been idle.
)");
}

TEST(Engine, AScreenfulSaysWhatItLeavesOut) {
  Report report{.title = "Count", .subject = "to nine"};
  Section numbers{.title = "Numbers", .is_main = true};
  for (int64_t n = 1; n <= 9; ++n) {
    report.observations.push_back({.sentence = fmt::format("Finding {}.", n)});
    numbers.result.rows.push_back(
        {.cells = {
             {"n", n}, {"first", "twenty characters, a"}, {"second", "twenty characters, b"}}});
  }
  report.sections = {numbers, numbers};
  report.sections[1].title = "Others (which are the same)";
  EXPECT_EQ(FormatReport(report, {.width = 40}), R"(Count: to nine

Findings
  - Finding 1.
  - Finding 2.
  - Finding 3.
  - Finding 4.
  - Finding 5.
  - Finding 6.
  (3 more: --all)

Numbers
  n  first
  1  twenty characters, a
  2  twenty characters, a
  3  twenty characters, a
  4  twenty characters, a
  5  twenty characters, a
  (4 more rows and 1 more column: --all)

--all adds 1 table: Others.
)");
  EXPECT_THAT(FormatReport(report, {.width = 60, .shows_all = true}),
              testing::AllOf(HasSubstr("Finding 9."), HasSubstr("Others (which are the same)"),
                             HasSubstr("9  twenty characters, a  twenty characters, b"),
                             Not(HasSubstr("--all"))));
}

TEST(Engine, TheJsonHasAFindingsFactsAndRows) {
  const json report = json::parse(FormatReportJson(Build(*Load(ThreeCpus()))));
  const json row = {
      {"cpu", 0}, {"lowest_khz", 400}, {"at_time", 2 * kSecond}, {"ago_dur", 6 * kSecond}};
  EXPECT_EQ(report.at("findings").at(0), json({{"kind", "slow_cpu"},
                                               {"text", "CPU 0 slowed to 400 kHz at 2.000 s."},
                                               {"facts", row}}));
  EXPECT_EQ(report.at("sections").at(0).at("id"), "slow_cpus");
  EXPECT_EQ(report.at("sections").at(0).at("rows").at(0), row);
}

TEST(Engine, ThePageHasAFindingsChartAndMarks) {
  const json data = PageData(*Load(ThreeCpus()));
  const json& chart = data.at("sections").at(0).at("charts").at(0);
  EXPECT_EQ(chart.at("title"), "CPU 0");
  EXPECT_EQ(chart.at("unit"), json({{"name", "MHz"}, {"size", 1000}, {"isBinary", false}}));
  EXPECT_EQ(chart.at("curves").at(0).at("points"), json({0, 2000, 2e6, 400, 4e6, 1500, 8e6, 1800}));
  EXPECT_EQ(data.at("marks").at(0), json({{"seconds", 2}, {"label", "slowed"}}));
  EXPECT_EQ(data.at("observations").at(0).at("style"), "warning");
}

TEST(Engine, AddsNoWordAboutMemory) {
  const std::unique_ptr<TraceModel> trace =
      Load(ThreeCpus() + "packet { ftrace_events { cpu: 0 lost_events: true } }");
  const Report report = Build(*trace);
  std::string page = FormatReportPage(report, Open(*trace).get()).html;
  page.erase(page.find(kChartLibrary), std::string_view(kChartLibrary).size());
  EXPECT_THAT(page, HasSubstr("<h1>Speed report</h1>"));
  EXPECT_THAT(page, HasSubstr("tracerq speed TRACE"));
  for (const std::string& output : {FormatReport(report, {}), FormatReportJson(report), page}) {
    EXPECT_THAT(output, HasSubstr("Lost or damaged, so a slow spell may be missing"));
    EXPECT_THAT(output, Not(ContainsRegex("[Mm]emory|[Ll]eak|[Kk]ill|MiB|rss")));
  }
}

TEST(Engine, WhatWasNotRecordedIsANoteAndNoSection) {
  const Report report = Build(*Load(TextEvent(kSecond, 0, "cpu_idle { cpu_id: 0 state: 1 }")),
                              {{.sql = "select 1 where false", .needs = SlowCpusFinding().needs}});
  EXPECT_THAT(report.sections, IsEmpty());
  EXPECT_THAT(report.blind_spots, ElementsAre("No frequencies: a slow CPU would not show."));
}

TEST(Engine, ASharedNeedIsNotedOnceAndFirst) {
  const Need own = NeedsAnyEvent({"a"}, "No a.");
  const Need shared = NeedsAnyEvent({"b"}, "No b.");
  const Report report = Build(*Load(ThreeCpus()), {{.sql = "select 1", .needs = {own, shared}},
                                                   {.sql = "select 1", .needs = {shared}}});
  EXPECT_THAT(report.blind_spots, ElementsAre("No b.", "No a."));
}

TEST(Engine, SentencesAreInOrderOfGravityAndThenOfTheList) {
  const Report report = Build(*Load(ThreeCpus()), {CountingFinding("mild", Gravity::kNotice, 1),
                                                   CountingFinding("grave", Gravity::kSerious, 2),
                                                   CountingFinding("later", Gravity::kNotice, 1)});
  EXPECT_THAT(Sentences(report), ElementsAre("grave 1", "grave 2", "mild 1", "later 1"));
}

TEST(Engine, ARepeatIsLeftOutAndDoesNotUseUpTheLimit) {
  Finding mild = CountingFinding("mild", Gravity::kNotice, 1);
  mild.rules[0].repeats = [](const ResultRow& row, const Observation& earlier) {
    return row.Number("n") == earlier.facts.Number("n");
  };
  const Report report =
      Build(*Load(ThreeCpus()), {mild, CountingFinding("grave", Gravity::kSerious, 2)});
  EXPECT_THAT(Sentences(report), ElementsAre("grave 1", "grave 2", "mild 3"));
}

TEST(Engine, TheGraverFindingGetsAChartAndNoneGetsMoreThanFour) {
  std::string text;
  for (int cpu = 0; cpu < 6; ++cpu) text += Frequency(1, cpu, 1000);
  Finding mild = CountingFinding("mild", Gravity::kNotice, 1);
  mild.charts = [](const std::vector<ResultRow>&) {
    constexpr int kAbsentCpu = 9;
    return std::vector{ChartOfCpu(kAbsentCpu), ChartOfCpu(0), ChartOfCpu(1), ChartOfCpu(2),
                       ChartOfCpu(3),          ChartOfCpu(4), ChartOfCpu(5)};
  };
  Finding grave = CountingFinding("grave", Gravity::kSerious, 1);
  grave.charts = [](const std::vector<ResultRow>&) { return std::vector{ChartOfCpu(1)}; };
  const Report report = Build(*Load(text), {mild, grave});
  EXPECT_THAT(ChartTitles(report.sections.at(0)), ElementsAre("CPU 0", "CPU 2", "CPU 3", "CPU 4"));
  EXPECT_THAT(ChartTitles(report.sections.at(1)), ElementsAre("CPU 1"));
}

TEST(Engine, AQueryThatFailsIsOurFaultAndTheRestGoesOn) {
  const Report report =
      Build(*Load(ThreeCpus()), {{.id = "heat", .sql = "select heat from counter"},
                                 CountingFinding("sound", Gravity::kNotice, 1)});
  EXPECT_THAT(report.blind_spots, IsEmpty());
  EXPECT_THAT(report.faults,
              ElementsAre(StartsWith("the section `heat` is missing, through an error in tracerq "
                                     "and not in the trace: no such column: heat")));
  EXPECT_THAT(Sentences(report), ElementsAre("sound 1"));
}

TEST(Engine, AChartsQueryThatFailsIsOurFaultToo) {
  const std::unique_ptr<TraceModel> trace = Load(ThreeCpus());
  const ChartRequest chart = {{.title = "Heat", .sql = "select ts, 1, heat from counter"}};
  const Report report = Build(*trace, {{.sql = "select 1", .lead_chart = chart}});
  EXPECT_THAT(FormatReportPage(report, Open(*trace).get()).fault.message(),
              StartsWith("the figure `Heat` is missing, through an error in tracerq"));
}

TEST(Engine, AQueryRunsOnlyIfItIsWanted) {
  const Report report = Build(
      *Load(ThreeCpus()),
      {{.id = "idle", .sql = "select 1", .is_wanted = false}, {.id = "busy", .sql = "select 1"}});
  ASSERT_EQ(report.sections.size(), 1);
  EXPECT_EQ(report.sections[0].id, "busy");
}

TEST(Engine, DetailsGoWithTheirRowsAndTheTextHasTheNotableOnes) {
  Finding finding = CountingFinding("counts", Gravity::kNotice, 1);
  finding.details = {"Parts",
                     "select column1 as n, column2 as part, column3 as is_notable "
                     "from (values (2, 'loud', 1), (2, 'quiet', 0), (3, 'last', 1))"};
  const Report report = Build(*Load(ThreeCpus()), {finding});
  EXPECT_THAT(FormatReport(report, {.shows_all = true}),
              testing::EndsWith(
                  "\nParts\n  n  part\n  2  loud\n  3  last\n  (1 lesser row: --format json)\n"));
  const json rows = json::parse(FormatReportJson(report)).at("sections").at(0).at("rows");
  EXPECT_FALSE(rows.at(0).contains("details"));
  EXPECT_EQ(rows.at(1).at("details").at(1).at("part"), "quiet");
}

TEST(Curves, ChangesAddUpAndWhatIsTooSmallToSeeIsMerged) {
  const QueryableTrace trace = QueryableTrace::FromText(ThreeCpus());
  const Chart chart = {
      .sql =
          "select column1 * 1000000000, column2, column3 from (values (2, 'a', 500), "
          "(3, 'speck', 1), (3, 'b', 200), (4, 'mote', 2), (5, 'a', -100))",
      .has_changes = true};
  const std::vector<Curve> curves = OrThrow(MakeCurves(chart, 100, {}, &trace.database()));
  ASSERT_EQ(curves.size(), 3);
  EXPECT_THAT(curves[0], FieldsAre("a", ElementsAre(FieldsAre(2 * kSecond, 500),
                                                    FieldsAre(5 * kSecond, 400))));
  EXPECT_THAT(curves[2],
              FieldsAre("others", ElementsAre(FieldsAre(2 * kSecond, 0), FieldsAre(3 * kSecond, 1),
                                              FieldsAre(4 * kSecond, 3))));
}

// ThreeCpus(), with events on both sides of its bounds.
std::unique_ptr<TraceModel> WithBounds(int start_second, int end_second) {
  std::unique_ptr<TraceModel> trace = Load(ThreeCpus());
  trace->start_ts = start_second * kSecond;
  trace->end_ts = end_second * kSecond;
  return trace;
}

TEST(Bounds, ATimeOutsideThemIsTheStartOrTheEnd) {
  const Report report = Build(*WithBounds(4, 7));
  EXPECT_THAT(Sentences(report), ElementsAre("CPU 0 slowed to 400 kHz at 0.000 s.",
                                             "CPU 1 slowed to 800 kHz at 3.000 s."));
  EXPECT_EQ(report.observations.at(1).facts.Number("ago_dur"), 0);
}

TEST(Bounds, AChartStaysWithinThem) {
  const json data = PageData(*WithBounds(4, 7));
  EXPECT_EQ(data.at("seconds"), 3);
  // The two samples before the start are both there, and the later one's value goes on.
  EXPECT_EQ(data.at("sections").at(0).at("charts").at(0).at("curves").at(0).at("points"),
            json({0, 2000, 0, 400, 1e6, 1500, 3e6, 1800}));
}

TEST(Bounds, AnEndBeforeTheStartIsNoTime) {
  const std::unique_ptr<TraceModel> trace = WithBounds(7, 4);
  EXPECT_THAT(FormatReport(Build(*trace), {}), StartsWith("Speed report: 0 ms,"));
  EXPECT_EQ(PageData(*trace).at("seconds"), 0);
}

TEST(Downsample, KeepsPeaksAndTheEnd) {
  std::string text;
  for (int step = 1; step < 200; ++step)
    text += Frequency(step, 0, step == 77 ? 900 : 10 + step % 7);
  const std::unique_ptr<TraceModel> trace = Load(text);
  const std::vector<ChartPoint> points = Downsample(*trace, WholeWindow(*trace), {0}, 4).at(0);
  EXPECT_LE(points.size(), 1 + 4 * 3);
  EXPECT_EQ(std::ranges::max(points, {}, &ChartPoint::value).ts, 77 * kSecond);
  EXPECT_EQ(points.back().value, 13);
}

TEST(Downsample, MovesPointsOutsideTheBoundsToTheirEdges) {
  const std::unique_ptr<TraceModel> trace = WithBounds(2, 7);
  EXPECT_THAT(Downsample(*trace, WholeWindow(*trace), {0}, 100).at(0),
              ElementsAre(FieldsAre(2 * kSecond, 2000), FieldsAre(3 * kSecond, 400),
                          FieldsAre(5 * kSecond, 1500), FieldsAre(7 * kSecond, 1800)));
}

}  // namespace
}  // namespace tracerd
