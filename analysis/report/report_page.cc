#include "analysis/report/report_page.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "analysis/report/downsample.h"
#include "analysis/report/flame_tree.h"
#include "analysis/report/query_curves.h"
#include "analysis/report/report_builder.h"
#include "analysis/report/row_text.h"
#include "analysis/report/time_axis.h"
#include "base/clock.h"
#include "base/strings.h"

namespace tracerd {

// The build makes these from page.html, page*.js, dygraphs and d3-flame-graph.
extern const char* const kPageMarkup;
extern const char* const kPageScript;
extern const char* const kChartLibrary;
extern const char* const kFlameLibrary;

namespace {

using Json = nlohmann::ordered_json;

// About one for each pixel of a chart's width.
constexpr int64_t kChartBuckets = 500;
constexpr int64_t kNanosPerMicro = 1000;

double ToSeconds(int64_t nanos) { return static_cast<double>(nanos) / kNanosPerSecond; }

std::string ReplaceAll(std::string_view text, std::string_view old, std::string_view replacement) {
  std::string replaced;
  for (size_t found = text.find(old); found != text.npos; found = text.find(old)) {
    replaced.append(text.substr(0, found)).append(replacement);
    text.remove_prefix(found + old.size());
  }
  return replaced.append(text);
}

// The class that page.html colours a sentence by.
const char* StyleOf(Gravity gravity) {
  switch (gravity) {
    case Gravity::kFatal:
    case Gravity::kSerious:
      return "grave";
    case Gravity::kWarning:
      return "warning";
    case Gravity::kAnswer:
    case Gravity::kNotice:
    case Gravity::kBackground:
      break;
  }
  return "";
}

// A column that is NULL in every row is left out, and so is a detail's first, which is its row's.
Json TableData(const std::vector<ResultRow>& rows, bool are_details) {
  const std::vector<std::vector<ShownCell>> lines = ShowRowsWithoutEmptyColumns(rows);
  Json table = {{"headings", Json::array()}, {"rows", Json::array()}};
  for (size_t row = 0; row < rows.size(); ++row) {
    Json cells = Json::array();
    for (const ShownCell& cell : std::span(lines[row]).subspan(are_details ? 1 : 0)) {
      if (row == 0) table["headings"].push_back(cell.heading);
      cells.push_back({{"text", cell.short_text},
                       {"isNumber", cell.is_number},
                       {"number", cell.number ? Json(*cell.number) : Json()}});
    }
    table["rows"].push_back({{"cells", cells}});
    if (!rows[row].details.empty())
      table["rows"].back()["details"] = TableData(rows[row].details, /*are_details=*/true);
  }
  return table;
}

// As d3-flame-graph takes it.
Json FlameData(const std::string& name, const FlameNode& node) {
  Json data = {{"n", name.empty() ? "?" : Printable(name)}, {"v", node.weight}};
  if (node.is_kernel) data["l"] = "kernel";
  for (const auto& [child_name, child] : node.children)
    data["c"].push_back(FlameData(child_name, child));
  return data;
}

Json HistogramData(const Histogram& histogram) {
  Json bars = Json::array();
  for (const Histogram::Bar& bar : histogram.bars)
    bars.push_back({{"label", bar.label}, {"height", bar.height}, {"caption", bar.caption}});
  return {{"title", histogram.title}, {"bars", bars}};
}

Json TimelineData(const Timeline& timeline) {
  Json bars = Json::array();
  for (const Timeline::Bar& bar : timeline.bars) {
    bars.push_back({{"lane", Printable(bar.lane)},
                    {"start", ToSeconds(bar.time)},
                    {"seconds", ToSeconds(bar.dur)},
                    {"label", Printable(bar.label)}});
  }
  return {
      {"title", Printable(timeline.title)},
      {"bars", bars},
      {"marked",
       {{"start", ToSeconds(timeline.marked_time)}, {"seconds", ToSeconds(timeline.marked_dur)}}},
      {"colorNames", timeline.color_names},
      {"faintNames", timeline.faint_names}};
}

// Only page.js reads what it makes, so the keys may change.
class PageData {
 public:
  PageData(const Report& report, Database* database)
      : report_(report),
        trace_(database->trace()),
        axis_(trace_, database->window()),
        database_(database) {}

  Json Make() {
    ThinTracks();
    Json data = {{"subject", report_.subject},
                 {"focus", report_.focus},
                 {"fromSeconds", ToSeconds(axis_.TimeOf(database_->window().from_ts))},
                 {"seconds", ToSeconds(axis_.length())},
                 {"leadChart", ChartData(report_.lead_chart)},
                 {"observations", Json::array()},
                 {"marks", Json::array()},
                 {"sections", Json::array()},
                 {"blindSpots", report_.blind_spots}};
    if (report_.has_dates_on_axis) data["started"] = report_.started;
    for (const Observation& observation : report_.observations) {
      data["observations"].push_back({{"text", observation.sentence},
                                      {"style", StyleOf(observation.gravity)},
                                      {"chart", ChartData(observation.chart)}});
    }
    for (const ChartMark& mark : report_.marks)
      data["marks"].push_back({{"seconds", ToSeconds(mark.time)}, {"label", mark.label}});
    for (const Section& section : report_.sections)
      data["sections"].push_back(SectionData(section));
    return data;
  }

  const Status& fault() const { return fault_; }

 private:
  void NoteFault(const std::string& title, const Status& error) {
    fault_ = Status(DescribeFault(fmt::format("the figure `{}`", title), error));
  }

  // All at once, since that takes a pass over every counter.
  void ThinTracks() {
    std::vector<uint32_t> tracks;
    const auto add = [&](const std::optional<Chart>& chart) {
      if (chart) tracks.insert(tracks.end(), chart->tracks.begin(), chart->tracks.end());
    };
    add(report_.lead_chart);
    for (const Observation& observation : report_.observations) add(observation.chart);
    for (const Section& section : report_.sections) std::ranges::for_each(section.charts, add);
    thinned_ = Downsample(trace_, database_->window(), tracks, kChartBuckets);
  }

  Result<std::vector<Curve>> CurvesOf(const Chart& chart) {
    std::vector<Curve> curves;
    for (const uint32_t track : chart.tracks)
      curves.push_back({std::string(trace_.strings[trace_.tracks[track].name]), thinned_[track]});
    if (!curves.empty()) return curves;
    return MakeCurves(chart, kChartBuckets, database_);
  }

  // Null if there is nothing to draw. A curve's points are microseconds and value in turn.
  Json ChartData(const std::optional<Chart>& chart) {
    if (!chart) return {};
    const Result<std::vector<Curve>> curves = CurvesOf(*chart);
    if (!curves.ok()) NoteFault(chart->title, curves.status());
    if (!curves.ok() || curves->empty()) return {};
    Json data = {{"title", chart->title},
                 {"unit",
                  {{"name", chart->unit.name},
                   {"size", chart->unit.size},
                   {"isBinary", chart->unit.is_binary}}},
                 {"sql", chart->sql},
                 {"isStacked", chart->is_stacked},
                 {"colorNames", chart->color_names},
                 {"curves", Json::array()}};
    if (chart->level)
      data["level"] = {{"value", chart->level->value}, {"label", chart->level->label}};
    for (const Curve& curve : *curves) {
      Json numbers = Json::array();
      for (const ChartPoint& point : curve.points) {
        numbers.push_back(axis_.TimeOf(point.ts) / kNanosPerMicro);
        numbers.push_back(point.value);
      }
      data["curves"].push_back({{"name", Printable(curve.name)}, {"points", numbers}});
    }
    return data;
  }

  Json SectionData(const Section& section) {
    Json charts = Json::array();
    for (const Chart& chart : section.charts) {
      if (Json data = ChartData(chart); !data.is_null()) charts.push_back(std::move(data));
    }
    Json flames = Json::array();
    for (const FlameGraph& graph : section.flame_graphs) {
      const Result<FlameNode> root = MakeFlameTree(graph, database_);
      if (!root.ok()) NoteFault(graph.title, root.status());
      if (!root.ok() || root->weight == 0) continue;
      flames.push_back({{"title", Printable(graph.title)},
                        {"sql", graph.sql},
                        {"isOfBytes", graph.is_of_bytes},
                        {"root", FlameData("all", *root)}});
    }
    Json histograms = Json::array();
    for (const Histogram& each : section.histograms) histograms.push_back(HistogramData(each));
    Json timelines = Json::array();
    for (const Timeline& each : section.timelines) timelines.push_back(TimelineData(each));
    return {{"title", section.title},
            {"flames", flames},
            {"histograms", histograms},
            {"timelines", timelines},
            {"explanation", section.explanation},
            {"sql", section.result.sql},
            {"detailsSql", section.details_sql},
            {"table", TableData(section.result.rows, /*are_details=*/false)},
            {"charts", charts}};
  }

  const Report& report_;
  const TraceModel& trace_;
  const TimeAxis axis_;
  Database* const database_;
  std::map<uint32_t, std::vector<ChartPoint>> thinned_;
  Status fault_;
};

// With no "<" in it, no name from the trace can end the element that holds it.
std::string DumpForScriptElement(const Json& data) {
  constexpr int kOneLine = -1;
  const std::string text =
      data.dump(kOneLine, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
  return ReplaceAll(text, "<", "\\u003c");
}

}  // namespace

Page FormatReportPage(const Report& report, Database* database) {
  PageData data(report, database);
  std::string page = ReplaceAll(kPageMarkup, "{{title}}", report.title);
  page = ReplaceAll(page, "{{command}}", report.command);
  page += fmt::format("<script id=\"report\" type=\"application/json\">{}</script>\n",
                      DumpForScriptElement(data.Make()));
  page += fmt::format("<script>{}</script>\n", kChartLibrary);
  if (std::ranges::any_of(report.sections,
                          [](const Section& section) { return !section.flame_graphs.empty(); }))
    page += fmt::format("<script>{}</script>\n", kFlameLibrary);
  page += fmt::format("<script>{}</script>\n", kPageScript);
  return {page, data.fault()};
}

}  // namespace tracerd
