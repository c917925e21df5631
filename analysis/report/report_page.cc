#include "analysis/report/report_page.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "analysis/report/flame_tree.h"
#include "analysis/report/page_chart_data.h"
#include "analysis/report/page_table_data.h"
#include "analysis/report/report_builder.h"
#include "analysis/report/time_axis.h"
#include "base/clock.h"
#include "base/strings.h"

namespace tracerd {

// The build makes these from page.html, page.css, page*.js, dygraphs and d3-flame-graph.
extern const char* const kPageMarkup;
extern const char* const kPageStyle;
extern const char* const kPageScript;
extern const char* const kChartLibrary;
extern const char* const kFlameLibrary;

namespace {

using Json = nlohmann::ordered_json;

double ToSeconds(int64_t nanos) { return static_cast<double>(nanos) / kNanosPerSecond; }

std::string ReplaceAll(std::string_view text, std::string_view old, std::string_view replacement) {
  std::string replaced;
  for (size_t found = text.find(old); found != text.npos; found = text.find(old)) {
    replaced.append(text.substr(0, found)).append(replacement);
    text.remove_prefix(found + old.size());
  }
  return replaced.append(text);
}

// The class that page.css colours a sentence by.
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

// As d3-flame-graph takes it.
Json FlameData(const std::string& name, const FlameNode& node) {
  Json data = {{"n", name.empty() ? "?" : Printable(name)}, {"v", node.weight}};
  if (node.is_kernel) data["l"] = "kernel";
  if (!node.place.empty()) data["place"] = Printable(node.place);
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
  PageData(const Report& report, std::set<std::string> part_names, Database* database)
      : report_(report),
        part_names_(std::move(part_names)),
        database_(database),
        axis_(database->trace(), database->window()),
        charts_(report, database) {}

  Json Make() {
    Json data = {{"title", report_.title},
                 {"source", Printable(report_.source)},
                 {"host", report_.host},
                 {"device", report_.device},
                 {"subject", report_.subject},
                 {"focus", report_.focus},
                 {"fromSeconds", SecondsOf(database_->window().from_ts)},
                 {"seconds", ToSeconds(axis_.length())},
                 {"leadChart", ChartData(report_.lead_chart)},
                 {"observations", Json::array()},
                 {"marks", Json::array()},
                 {"gaps", Json::array()},
                 {"sections", Json::array()},
                 {"blindSpots", report_.blind_spots}};
    if (report_.has_dates_on_axis) data["started"] = report_.started;
    for (const Observation& observation : report_.observations)
      data["observations"].push_back(ObservationData(observation));
    for (const ChartMark& mark : report_.marks)
      data["marks"].push_back({{"seconds", ToSeconds(mark.time)}, {"label", mark.label}});
    for (const auto& [from_ts, to_ts] : report_.gaps)
      data["gaps"].push_back({{"from", SecondsOf(from_ts)}, {"to", SecondsOf(to_ts)}});
    for (const Section& section : report_.sections)
      data["sections"].push_back(SectionData(section));
    return data;
  }

  const Status& fault() const { return fault_; }

 private:
  double SecondsOf(int64_t ts) const { return ToSeconds(axis_.TimeOf(ts)); }

  void NoteFault(const std::string& title, const Status& error) {
    fault_ = Status(DescribeFault(fmt::format("the figure `{}`", title), error));
  }

  // Null if there is nothing to draw.
  Json ChartData(const std::optional<Chart>& chart) {
    if (!chart) return {};
    Result<Json> data = charts_.Make(*chart);
    if (data.ok()) return *std::move(data);
    NoteFault(chart->title, data.status());
    return {};
  }

  Json ObservationData(const Observation& observation) {
    Json parts = Json::array();
    for (const std::string& name : observation.parts) {
      if (part_names_.contains(name)) parts.push_back(name);
    }
    return {{"text", observation.sentence},
            {"style", StyleOf(observation.gravity)},
            {"chart", ChartData(observation.chart)},
            {"parts", parts}};
  }

  // Empty if its table has every row. They are counted only here, since that takes a second query.
  std::string DescribeOmission(const Section& section) {
    if (section.uncut_sql.empty()) return "";
    size_t in_all = 0;
    const Status counted =
        database_->ForEachRow(fmt::format("select count(*) from (\n{}\n)", section.uncut_sql),
                              [&](std::span<const Cell> row) { in_all = row[0].integer; });
    if (!counted.ok()) NoteFault(section.title, counted);
    if (in_all <= section.result.rows.size()) return "";
    return fmt::format("These are {} of {} {}. Its SQL, without the limit, lists them all.",
                       FormatCount(section.result.rows.size()), FormatCount(in_all),
                       section.rows_noun);
  }

  Json FlamesData(const Section& section) {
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
    return flames;
  }

  Json SectionData(const Section& section) {
    Json charts = Json::array();
    for (const Chart& chart : section.charts) {
      if (Json data = ChartData(chart); !data.is_null()) charts.push_back(std::move(data));
    }
    Json histograms = Json::array();
    for (const Histogram& each : section.histograms) histograms.push_back(HistogramData(each));
    Json timelines = Json::array();
    for (const Timeline& each : section.timelines) timelines.push_back(TimelineData(each));
    return {{"title", section.title},
            {"flames", FlamesData(section)},
            {"histograms", histograms},
            {"timelines", timelines},
            {"explanation", section.explanation},
            {"sql", section.result.sql},
            {"detailsSql", section.details_sql},
            {"table", MakeTableData(section, part_names_)},
            {"omission", DescribeOmission(section)},
            {"charts", charts}};
  }

  const Report& report_;
  const std::set<std::string> part_names_;
  Database* const database_;
  const TimeAxis axis_;
  PageChartData charts_;
  Status fault_;
};

// With no "<" in it, no name from the trace can end the element that holds it.
std::string DumpForScriptElement(const Json& data) {
  constexpr int kOneLine = -1;
  const std::string text =
      data.dump(kOneLine, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
  return ReplaceAll(text, "<", "\\u003c");
}

std::string FormatDataElement(std::string_view id, std::string_view data) {
  return fmt::format("<script id=\"{}\" type=\"application/json\">{}</script>\n", id, data);
}

PagePart MakePart(const Report& report, std::set<std::string> part_names, Database* database) {
  PageData data(report, std::move(part_names), database);
  PagePart part = {.data = DumpForScriptElement(data.Make())};
  part.has_flame_graphs = std::ranges::any_of(
      report.sections, [](const Section& section) { return !section.flame_graphs.empty(); });
  part.fault = data.fault();
  return part;
}

Page FormatPage(const Report& report, const std::vector<PagePart>& parts, Database* database) {
  std::vector<std::string> names;
  std::ranges::transform(parts, std::back_inserter(names), &PagePart::name);
  const PagePart main = MakePart(report, {names.begin(), names.end()}, database);

  Page page = {ReplaceAll(kPageMarkup, "{{title}}", report.title), main.fault};
  page.html = ReplaceAll(page.html, "{{command}}", report.command);
  page.html = ReplaceAll(page.html, "{{style}}", kPageStyle);
  page.html += FormatDataElement("report", main.data);
  page.html += FormatDataElement("part-names", DumpForScriptElement(names));
  for (size_t number = 0; number < parts.size(); ++number) {
    page.html += FormatDataElement(fmt::format("data-of-part-{}", number), parts[number].data);
    if (!parts[number].fault.ok()) page.fault = parts[number].fault;
  }
  page.html += fmt::format("<script>{}</script>\n", kChartLibrary);
  if (main.has_flame_graphs || std::ranges::any_of(parts, &PagePart::has_flame_graphs))
    page.html += fmt::format("<script>{}</script>\n", kFlameLibrary);
  page.html += fmt::format("<script>{}</script>\n", kPageScript);
  return page;
}

}  // namespace

Page FormatReportPage(const Report& report, Database* database) {
  return FormatPage(report, {}, database);
}

PagePart MakePagePart(std::string_view name, const Report& report, Database* database) {
  PagePart part = MakePart(report, {}, database);
  part.name = Printable(name);
  return part;
}

Page FormatOverviewPage(const Report& report, const std::vector<PagePart>& parts) {
  const TraceModel no_trace;
  const Result<std::unique_ptr<Database>> no_tables = Database::Open(&no_trace, {});
  if (!no_tables.ok()) return {.fault = no_tables.status()};
  return FormatPage(report, parts, no_tables->get());
}

}  // namespace tracerd
