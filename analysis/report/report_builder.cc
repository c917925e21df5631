#include "analysis/report/report_builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "analysis/report/report_heading.h"
#include "analysis/report/time_axis.h"
#include "base/strings.h"

namespace tracerd {
namespace {

constexpr size_t kChartsPerSection = 4;
constexpr size_t kTracksPerChart = 6;

// That of its gravest rule.
Gravity GravityOf(const Finding& finding) {
  Gravity gravest = Gravity::kBackground;
  for (const FindingRule& rule : finding.rules) gravest = std::min(gravest, rule.gravity);
  return gravest;
}

// The note of each need that is not met, once. One that hampers more findings comes earlier.
std::vector<std::string> NotesOfUnmetNeeds(const std::vector<Finding>& findings,
                                           const TraceModel& trace) {
  std::vector<std::string> notes;
  std::map<std::string, int> findings_hampered;
  for (const Finding& finding : findings) {
    for (const Need& need : finding.needs) {
      const std::optional<std::string> note = need(trace);
      if (!note) continue;
      if (!findings_hampered.contains(*note)) notes.push_back(*note);
      ++findings_hampered[*note];
    }
  }
  std::ranges::stable_sort(notes, std::greater(),
                           [&](const std::string& note) { return findings_hampered[note]; });
  return notes;
}

bool HasColumn(const std::vector<ResultRow>& rows, std::string_view column) {
  const auto has_value = [&](const auto& cell) {
    return cell.first == column && !std::holds_alternative<std::monostate>(cell.second);
  };
  return std::ranges::any_of(rows, [&](const ResultRow& row) {
    return std::ranges::any_of(row.cells, has_value) || HasColumn(row.details, column);
  });
}

// Adds what helps a reader with its table.
void Annotate(const Finding& finding, Section* section) {
  const std::vector<ResultRow>& rows = section->result.rows;
  for (const auto& [column, text] : finding.column_notes) {
    if (!HasColumn(rows, column)) continue;
    if (!section->explanation.empty()) section->explanation += ' ';
    section->explanation += text;
  }
  if (finding.details.totals) {
    std::ranges::transform(rows, std::back_inserter(section->totals_of_details),
                           finding.details.totals);
  }
  if (rows.size() == finding.row_limit.rows) {
    section->uncut_sql = Trim(finding.sql);
    section->rows_noun = finding.row_limit.noun;
  }
}

class ReportBuilder {
 public:
  ReportBuilder(const ReportPlan& plan, Database* database)
      : plan_(plan), trace_(database->trace()), database_(database) {}

  Report Build() {
    report_.title = plan_.title;
    report_.command = plan_.command;
    AddHeading(trace_, database_->window(), &report_);
    if (!database_->window().processes.empty() && !plan_.beyond_window.empty())
      report_.focus += " " + plan_.beyond_window;
    for (const Finding& finding : plan_.findings) RunQuery(finding);
    AddObservations();
    AddCharts();
    AddLosses();
    for (const std::string& note : NotesOfUnmetNeeds(plan_.findings, trace_)) AddBlindSpot(note);
    return std::move(report_);
  }

 private:
  // A finding whose query gave rows, and where in the report they are.
  struct Answer {
    const Finding* finding;
    size_t section_index;
  };

  void RunQuery(const Finding& finding) {
    if (!finding.is_wanted) return;
    std::string sql(Trim(finding.sql));
    if (finding.row_limit.rows != 0) sql += fmt::format("\nlimit {}", finding.row_limit.rows);
    Result<QueryResult> result = RunAndKeep(database_, std::move(sql));
    const Status status = result.ok() ? AddDetails(finding, &result->rows) : result.status();
    if (!status.ok()) {
      report_.faults.push_back(DescribeFault(fmt::format("the section `{}`", finding.id), status));
      return;
    }
    if (result->rows.empty()) return;
    answers_.push_back({&finding, report_.sections.size()});
    report_.sections.push_back({.id = finding.id,
                                .title = finding.title,
                                .explanation = finding.explanation,
                                .result = *std::move(result),
                                .is_main = finding.is_main,
                                .details_title = finding.details.title,
                                .details_sql = std::string(Trim(finding.details.sql))});
    Section& section = report_.sections.back();
    Annotate(finding, &section);
    if (finding.flame_graphs) section.flame_graphs = finding.flame_graphs(section.result.rows);
    if (finding.histograms) section.histograms = finding.histograms(section.result.rows);
    if (finding.timelines) section.timelines = finding.timelines(section.result.rows);
    if (finding.lead_chart) report_.lead_chart = MakeChart(*finding.lead_chart);
  }

  Status AddDetails(const Finding& finding, std::vector<ResultRow>* rows) const {
    RETURN_IF_ERROR(Attach(finding.details.sql, &ResultRow::details, rows));
    return Attach(finding.evidence_sql, &ResultRow::evidence, rows);
  }

  Status Attach(std::string_view sql, std::vector<ResultRow> ResultRow::*list,
                std::vector<ResultRow>* rows) const {
    if (sql.empty() || rows->empty()) return {};
    ASSIGN_OR_RETURN(const QueryResult attached, RunAndKeep(database_, std::string(sql)));
    for (const ResultRow& each : attached.rows) {
      const auto& [column, key] = each.cells.front();
      for (ResultRow& row : *rows) {
        if (row.Find(column) == key) (row.*list).push_back(each);
      }
    }
    return {};
  }

  // The gravest rules run first, so that a lesser one can tell what has been said already.
  void AddObservations() {
    struct RuleToRun {
      const FindingRule* rule;
      const Section* section;
    };
    std::vector<RuleToRun> runs;
    for (const Answer& answer : answers_) {
      for (const FindingRule& rule : answer.finding->rules)
        runs.push_back({&rule, &report_.sections[answer.section_index]});
    }
    std::ranges::stable_sort(runs, {}, [](const RuleToRun& run) { return run.rule->gravity; });
    for (const RuleToRun& run : runs) ApplyRule(*run.rule, run.section->result.rows);
    std::ranges::stable_sort(report_.observations, {}, [this](const Observation& each) {
      return std::pair(plan_.ranks_by_weight ? MergeMiddle(each.gravity) : each.gravity,
                       -each.weight);
    });
  }

  void ApplyRule(const FindingRule& rule, const std::vector<ResultRow>& rows) {
    size_t made = 0;
    for (const ResultRow& row : rows) {
      if (made == rule.limit) return;
      if (!IsWorthSaying(rule, row)) continue;
      ++made;
      report_.observations.push_back({rule.kind, rule.gravity, Printable(rule.sentence(row)), row});
      if (rule.weight) report_.observations.back().weight = rule.weight(row);
      if (rule.chart) report_.observations.back().chart = MakeChart(rule.chart(row));
      for (const ChartMark& mark : rule.marks ? rule.marks(row) : std::vector<ChartMark>()) {
        report_.marks.push_back(
            {TimeAxis(trace_, database_->window()).ClampTime(mark.time), Printable(mark.label)});
      }
    }
  }

  bool IsWorthSaying(const FindingRule& rule, const ResultRow& row) const {
    if (rule.applies && !rule.applies(row)) return false;
    if (!rule.repeats) return true;
    return std::ranges::none_of(report_.observations, [&](const Observation& earlier) {
      return rule.repeats(row, earlier);
    });
  }

  // The gravest findings choose first, so a chart that several want is beside the one that matters.
  void AddCharts() {
    std::vector<Answer> gravest_first = answers_;
    std::ranges::stable_sort(gravest_first, {},
                             [](const Answer& answer) { return GravityOf(*answer.finding); });
    for (const Answer& answer : gravest_first) {
      if (!answer.finding->charts) continue;
      Section& section = report_.sections[answer.section_index];
      for (const ChartRequest& request : answer.finding->charts(section.result.rows)) {
        if (section.charts.size() == kChartsPerSection) break;
        if (std::optional<Chart> chart = MakeChart(request)) section.charts.push_back(*chart);
      }
    }
  }

  // Empty if it has been drawn already, or has no tracks.
  std::optional<Chart> MakeChart(const ChartRequest& request) {
    Chart chart = request.chart;
    chart.title = Printable(chart.title);
    chart.sql = std::string(Trim(chart.sql));
    if (request.has_track) {
      for (uint32_t id = 0; id < trace_.tracks.size() && chart.tracks.size() < kTracksPerChart;
           ++id) {
        const TrackRow& track = trace_.tracks[id];
        if (track.is_counter && request.has_track(track)) chart.tracks.push_back(id);
      }
      if (chart.tracks.empty()) return std::nullopt;
      std::ranges::stable_sort(
          chart.tracks, {}, [this](uint32_t id) { return trace_.strings[trace_.tracks[id].name]; });
      chart.sql = fmt::format(
          "select ts, name, value from counter join counter_track t on t.id = track_id\n"
          "where t.id in ({})",
          fmt::join(chart.tracks, ", "));
    }
    if (!charted_.insert(chart.sql).second) return std::nullopt;
    return chart;
  }

  void AddLosses() {
    for (const Stats::Severity severity : {Stats::Severity::kDataLoss, Stats::Severity::kError}) {
      for (const std::string& loss : trace_.stats.Describe(severity))
        AddBlindSpot(
            fmt::format("Lost or damaged, so {} may be missing: {}.", plan_.what_loss_hides, loss));
    }
  }

  void AddBlindSpot(std::string_view note) { report_.blind_spots.push_back(Printable(note)); }

  const ReportPlan& plan_;
  const TraceModel& trace_;
  Database* const database_;
  std::vector<Answer> answers_;
  // The SQL of each chart so far.
  std::set<std::string> charted_;
  Report report_;
};

}  // namespace

std::string DescribeFault(std::string_view what, const Status& error) {
  const std::string& message = error.message();
  return Printable(
      fmt::format("{} is missing, through an error in tracerq and not in the trace: {}", what,
                  message.substr(0, message.find('\n'))));
}

Report BuildReport(const ReportPlan& plan, Database* database) {
  return ReportBuilder(plan, database).Build();
}

}  // namespace tracerd
