// A report as plain data. The text, the JSON and the page are all made from it.

#ifndef TRACERD_ANALYSIS_REPORT_REPORT_H_
#define TRACERD_ANALYSIS_REPORT_REPORT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/report/query_result.h"

namespace tracerd {

// How much an observation matters. It orders the report's sentences, and colours them on the page.
enum class Gravity {
  kAnswer,      // It is what the recording was made to learn, whether good or bad.
  kFatal,       // The trouble that the report is about has ended a process.
  kSerious,     // It will do harm if it goes on.
  kWarning,     // It may be a fault.
  kNotice,      // It is unusual, and may be intended.
  kBackground,  // It is said of a healthy trace too.
};

// For where findings go by their weight, unless they are an answer, fatal or only background.
inline Gravity MergeMiddle(Gravity gravity) {
  return gravity >= Gravity::kSerious && gravity <= Gravity::kNotice ? Gravity::kSerious : gravity;
}

// What a chart's vertical axis counts in.
struct ChartUnit {
  std::string name;
  // In the counters' own unit. For counters of nanoseconds, "ms" has the size 1e6.
  double size = 1;
  // Large values get a binary prefix before the name.
  bool is_binary = false;
};

// A value that is drawn as a line across a chart.
struct ChartLevel {
  double value = 0;
  std::string label;
};

// Curves that are drawn together, over the whole trace: counter tracks, or else a query's rows.
struct Chart {
  std::string title;
  ChartUnit unit;
  // It gives every point that the chart is drawn from, as `ts`, `name` and `value`.
  std::string sql;
  std::vector<uint32_t> tracks;
  bool is_stacked = false;
  // Each value is to be added to the one before.
  bool has_changes = false;
  std::optional<ChartLevel> level;
  // Beginnings of curves' names, by colour. They keep one thing's colour alike in several charts.
  std::vector<std::string> color_names;
  // The curves that go last, in this order.
  std::vector<std::string> top_names;
  // Empty if events tell of every change. Otherwise its values are known only at the polls of the
  // counter tracks of this type.
  std::string polled_type;
  // Optional. It stands below the chart, and tells why that may differ from a sentence.
  std::string note;
};

// It is left out if its query has no rows.
struct FlameGraph {
  std::string title;
  // It gives a name for the root of each stack, a `callsite_id` and a weight.
  std::string sql;
  // The weights are bytes, and else samples.
  bool is_of_bytes = false;
};

struct Histogram {
  struct Bar {
    std::string label;
    int64_t height = 0;
    // It stands above the bar.
    std::string caption;
  };

  std::string title;
  std::vector<Bar> bars;
};

// Lanes of labelled bars, over a short part of the trace. Times are nanoseconds since its start.
struct Timeline {
  struct Bar {
    std::string lane;
    int64_t time = 0;
    int64_t dur = 0;
    std::string label;
  };

  std::string title;
  std::vector<Bar> bars;
  // The part that it is about.
  int64_t marked_time = 0;
  int64_t marked_dur = 0;
  // Labels, by colour, as in Chart.
  std::vector<std::string> color_names;
  // Labels of bars that are only background.
  std::vector<std::string> faint_names;
};

// One of the sentences that a report leads with. The text and the JSON list them as "findings".
struct Observation {
  std::string kind;
  Gravity gravity = Gravity::kNotice;
  std::string sentence;
  // The row that the sentence was made from.
  ResultRow facts;
  int64_t weight = 0;
  std::optional<Chart> chart;
  // The names of the parts of the page that it links to.
  std::vector<std::string> parts;
};

// A time in which nothing was recorded, between two timestamps.
struct ChartGap {
  int64_t from_ts = 0;
  int64_t to_ts = 0;
};

// A labelled moment, drawn as a line across every chart.
struct ChartMark {
  // Nanoseconds since the trace's start.
  int64_t time = 0;
  std::string label;
};

// A finding's table and charts. It has at least one row.
struct Section {
  std::string id;
  std::string title;
  std::string explanation;
  QueryResult result;
  // As in Finding.
  bool is_main = false;
  // Empty if its rows have no details.
  std::string details_title;
  std::string details_sql;
  std::vector<Chart> charts;
  std::vector<FlameGraph> flame_graphs;
  std::vector<Histogram> histograms;
  std::vector<Timeline> timelines;
  // By row, or empty: what its details add up to, in some of their columns.
  std::vector<ResultRow> totals_of_details;
  // Set if the table may have been cut short: a query for all its rows, and what a row is.
  std::string uncut_sql;
  std::string rows_noun;
  // Cells with these words sort in this order, and not by the alphabet.
  std::vector<std::string> ranked_words;
};

// Its sentences, notes, titles and labels are safe for a terminal. Its rows are as in the trace.
struct Report {
  std::string title;
  // The tracerq command that prints it.
  std::string command;
  // The trace's length, its number of events, its kernel, its host and its start.
  std::string subject;
  // Empty if the trace does not tell. The start is in ISO 8601.
  std::string host;
  std::string started;
  // For the page, which may be read far from both: the trace's name, and the kind of machine.
  std::string source;
  std::string device;
  // Which processes and times the report is about. Empty for all.
  std::string focus;
  // The charts show dates, and not seconds since the start.
  bool has_dates_on_axis = false;
  // It stands above all else.
  std::optional<Chart> lead_chart;
  // The gravest come first, and among those the weightiest.
  std::vector<Observation> observations;
  std::vector<ChartMark> marks;
  // In the order of time.
  std::vector<ChartGap> gaps;
  // If all charts are of the same polls, their timestamps.
  std::vector<int64_t> polls;
  std::vector<Section> sections;
  // What was lost or not recorded, and what follows from that.
  std::vector<std::string> blind_spots;
  // Findings that are missing through tracerq's own fault. The command then fails.
  std::vector<std::string> faults;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_REPORT_H_
