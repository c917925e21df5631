// A finding is one question that a report asks of a trace, with all that it takes to answer it:
//
//   - a query, whose rows become a table. It only shows what has been judged in C++;
//   - rules, which pick the rows that matter and put each into a sentence;
//   - charts to draw beside the sentences, or below the table;
//   - needs, which say what the reader can't know when an event was not recorded.
//
// Each finding is one file, with a function that returns a Finding. A report is a list of them (see
// report_builder.h). The engine runs them, and knows nothing of what they are about.

#ifndef TRACERD_ANALYSIS_REPORT_FINDING_H_
#define TRACERD_ANALYSIS_REPORT_FINDING_H_

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/report/needs.h"
#include "analysis/report/query_result.h"
#include "analysis/report/report.h"

namespace tracerd {

// A chart that a finding would like. It is left out if no track matches, if the section has enough
// charts already, or if something graver has the same chart.
struct ChartRequest {
  // Its `sql` is a query for `ts`, `name` and `value` in the order of time, or else empty.
  Chart chart;
  // In place of a query, it picks counter tracks.
  std::function<bool(const TrackRow&)> has_track;
};

// Makes an observation of each row of a finding's query that is worth one.
struct FindingRule {
  // Names the observations for scripts, so it must not change once it is released.
  std::string kind;
  Gravity gravity = Gravity::kNotice;
  // Rows are tried in the query's order, until there are this many observations.
  size_t limit = 1;
  // Whether a row is worth a sentence. If it is not set, every row is.
  std::function<bool(const ResultRow&)> applies;
  // Optional. Whether an observation higher up in the report has told of this row already.
  std::function<bool(const ResultRow&, const Observation& earlier)> repeats;
  std::function<std::string(const ResultRow&)> sentence;
  // Optional. Marks each observation's moments on all the charts.
  std::function<std::vector<ChartMark>(const ResultRow&)> marks;
  // Optional. How much is at stake. Of equally grave observations, the weightier comes first.
  std::function<int64_t(const ResultRow&)> weight;
  // Optional. It is drawn beside the sentence.
  std::function<ChartRequest(const ResultRow&)> chart;
};

// A second query, whose rows tell more of the first one's: a row opens to show them, and rules can
// read them. Its first column has the name and the value of a column of the row that it belongs to.
// The text has only those whose column `is_notable` is true.
struct Details {
  std::string title;
  std::string_view sql;
  // Optional, for details that are parts of their row. It gives what some of their columns should
  // add up to, the size first, or no cells if that is not known. The page shows what is missing.
  std::function<ResultRow(const ResultRow&)> totals;
};

// A part of an explanation that is left out where the table and its details lack the column.
struct ColumnNote {
  std::string_view column;
  std::string_view text;
};

// The page says how many rows a table would have had.
struct RowLimit {
  size_t rows = 0;
  // What they are, in the plural.
  std::string_view noun;
};

struct Finding {
  // Names the section for scripts, so it must not change once it is released.
  std::string id;
  std::string title;
  // Optional. The page shows it below the title.
  std::string explanation;
  std::vector<ColumnNote> column_notes;
  // The end of each column's name gives its unit: see query_result.h. The page shows this text,
  // comments and all. A query with no rows has no section. None may fail, whatever the trace has.
  std::string_view sql;
  // Optional, in place of a LIMIT in the query.
  RowLimit row_limit;
  // Optional.
  Details details;
  // Optional. Rows that belong to the first query's as details do, and that are not shown.
  std::string_view evidence_sql;
  // Without --all, the text has the top of the first such table that has rows, and no other.
  bool is_main = false;
  // Otherwise the query is not run.
  bool is_wanted = true;
  // With none, the finding is only a table.
  std::vector<FindingRule> rules;
  // Optional. It gets the query's rows, and lists the most wanted chart first.
  std::function<std::vector<ChartRequest>(const std::vector<ResultRow>&)> charts;
  // Optional. These three get the query's rows.
  std::function<std::vector<FlameGraph>(const std::vector<ResultRow>&)> flame_graphs;
  std::function<std::vector<Histogram>(const std::vector<ResultRow>&)> histograms;
  std::function<std::vector<Timeline>(const std::vector<ResultRow>&)> timelines;
  // It stands above the whole report, if the query has rows.
  std::optional<ChartRequest> lead_chart;
  std::vector<Need> needs;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_FINDING_H_
